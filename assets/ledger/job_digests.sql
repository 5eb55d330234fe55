-- For each month in which a file's jobs started, a digest of what their waits are made from.
with starts as (
    select
        month,
        case when started_at < month_from then started_at end as earlier_at,
        sum(hash(cluster, queue, cores, submitted_at, eligible_at, started_at)) as digest
    from result
    inner join months using (month)
    where started_at is not null and left_out is null
    group by all
)

select month, coalesce(calendar_month, month) as reached, sum(digest) as digest
from starts
left join calendar on earlier_at >= calendar_from and earlier_at < calendar_to
group by all
