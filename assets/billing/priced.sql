-- One line for a group's hours that have a rate, and one for those that have none.
with by_queue as (
    select usage.*, own.rated_queue
    from usage
    left join (select distinct cluster, rated_queue from tariffs) as own
        on usage.cluster = own.cluster and usage.queue = own.rated_queue
),

parts as (
    select
        by_queue.*,
        core_rate,
        gpu_rate,
        share_within(started_at, ended_at, rate_from, rate_to) as part
    from by_queue
    left join tariffs
        on by_queue.cluster = tariffs.cluster and by_queue.rated_queue is not distinct from tariffs.rated_queue
    where reaches(started_at, ended_at, rate_from, rate_to)
),

by_rate as (
    select cluster, group_name, core_rate as rate, exact_sum(core_seconds * part) as core_seconds
    from parts
    group by all
    union all by name
    select cluster, group_name, gpu_rate as rate, exact_sum(gpu_seconds * part) as gpu_seconds from parts group by all
),

lines as (
    select
        cluster,
        group_name,
        coalesce(hours(core_seconds), 0) as core_hours,
        hours(gpu_seconds) as gpu_hours,
        -- Microseconds times rates in ten-billionths, rounded half up to hundredths.
        (sum(round(coalesce(core_seconds, gpu_seconds) * 1e6)::hugeint * rate) + 180000000000000000)
        // 360000000000000000 as cents
    from by_rate
    where coalesce(core_seconds, gpu_seconds) > 0
    group by cluster, group_name, rate is null
)

select getvariable('month') as month, * exclude (cents), cents::decimal(18, 0) * 0.01 as amount
from lines
