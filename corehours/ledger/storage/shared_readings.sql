-- One row per month and pair of clusters that have the very same figures in `counted` for one day.
-- That happens when a folder was renamed and read again. Listings that name different file systems are not the same.
with days as (
    select month, cluster, day, named, sum(digest) as digest from counted group by all having sum(digest) is not null
)

select distinct month, min(first.cluster) as one, days.cluster as other
from days
inner join days as first using (month, day, digest)
where first.cluster < days.cluster and coalesce(first.named = days.named, true)
group by month, day, digest, other
order by all
