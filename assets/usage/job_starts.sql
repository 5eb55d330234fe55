-- For each month in which these jobs started, a digest of what their waits are made from.
with starts as not materialized (
    select started_at, hash(cluster, queue, cores, submitted_at, started_at) as digest
    from result
    where started_at is not null and left_out is null
)

select getvariable('month') as month, sum(digest)::varchar as digest
from starts
where started_at >= month_start()
having count(*) > 0
union all
select month, sum(digest)::varchar
from starts
inner join calendar on started_at >= month_from and started_at < month_to
where started_at < month_start()
group by month
order by month
