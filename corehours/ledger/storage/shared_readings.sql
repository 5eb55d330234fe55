-- One row per month and pair of clusters that have the very same figures in `counted` for one day.
-- That happens when a folder was renamed and read again.
with days as (
    select month, cluster, day, named, sum(digest) as digest from counted group by all having sum(digest) is not null
)

select distinct month, min(cluster) over (partition by day, named, digest) as one, cluster as other
from days
qualify one < other
order by all
