-- One row per file of jobs in `result` and month in which they waited or started: a digest of what makes their waits.
-- Those that still wait bear on every `later` month too.
with waits as (
    select
        month,
        case when least(waiting_since, started_at) < month_from then least(waiting_since, started_at) end as earlier_from,
        case when earlier_from is not null then coalesce(waiting_until, started_at, month_from) end as earlier_to,
        started_at is null and ended_at is null and waiting_since is not null as is_open,
        sum(hash(
            cluster, format, queue, qos, reservation, cores, submitted_at, eligible_at, waiting_since, coalesce(started_at, ended_at),
            started_at is null, is_failed is null, requested_cores, requested_gpus, requested_gpu_type, tasks, waiting_until, job_id
        )) as digest
    from result
    inner join months using (month)
    where left_out is null
    group by all
)

select month, coalesce(calendar_month, month) as reached, sum(digest) as digest
from waits
left join calendar on earlier_from < calendar_to and earlier_to >= calendar_from
group by all
union all
select month, 'later', sum(digest) from waits where is_open group by month
