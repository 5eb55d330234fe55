-- For each day, separate rows of use from `daily_usage`, capacity from `availability` and waits from `daily_waits`.
-- They are of the cluster, of each queue or of each type of GPU, as `scope` says.
with levels as (
    from availability where scope = getvariable('scope')
),

-- Usage from before capacity is known, or from time that the records do not cover, does not count against it.
known as (
    select
        month,
        cluster,
        name,
        min(started_at) filter (resource = 'cores') as cores_from,
        min(started_at) filter (resource = 'gpus') as gpus_from,
        bool_or(is_by_interval) as is_by_interval
    from levels
    group by all
),

held as (
    select
        month,
        day,
        placed_at,
        cluster,
        case getvariable('scope') when 'queue' then queue when 'gpu_type' then gpu_type end as name,
        has_capacity,
        is_covered,
        exact_sum(core_seconds) as core_seconds,
        exact_sum(gpu_seconds) as gpu_seconds,
        bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated
    from daily_usage
    where pieces > 0 and not is_reserved_idle
    group by all
),

used as (
    select
        held.month,
        day,
        held.cluster,
        held.name,
        core_seconds,
        gpu_seconds,
        too_low, too_high, estimated,
        part_where(coalesce(is_covered and placed_at >= cores_from and (has_capacity or not is_by_interval), false), core_seconds)
            as rated_core_seconds,
        part_where(coalesce(is_covered and placed_at >= gpus_from, false), gpu_seconds) as rated_gpu_seconds
    from held
    left join known on held.month = known.month and held.cluster = known.cluster and held.name is not distinct from known.name
),

offered as (
    select
        month, day, cluster, name, resource, origin, started_at, installed, down, planned_down, asleep,
        seconds_between(greatest(started_at, day_from), least(ended_at, day_to)) as seconds
    from levels
    inner join days using (month)
    where reaches(started_at, ended_at, day_from, day_to)
),

waited as (
    select
        month,
        day,
        cluster,
        case getvariable('scope') when 'queue' then queue when 'gpu_type' then gpu_type end as name,
        waiting_core_seconds,
        waiting_gpu_seconds,
        is_upper_bound,
        is_estimate
    from daily_waits
    union all by name
    select
        month,
        day,
        cluster,
        name,
        case when resource = 'cores' then seconds end as wasted_core_seconds,
        case when resource = 'gpus' then seconds end as wasted_gpu_seconds
    from idle_while_waiting
    semi join daily_waits using (month, cluster)
    where scope = getvariable('scope')
),

of_the_cluster as (
    select month, day, cluster, core_seconds * share_within(held_from, held_to, day_from, day_to) as reserved_idle_seconds
    from reserved_idle
    inner join days using (month)
    where reaches(held_from, held_to, day_from, day_to)
    union all by name
    -- So that an idle period has a row too.
    select month, day, cluster, case when (month, cluster) in (select (month, cluster) from daily_waits) then 0::double end as waiting_core_seconds
    from cluster_months
    inner join days using (month)
    where coverage_pct is not null
)

select *, name as queue, name as gpu_type, null::varchar as group_name
from (
    from used union all by name from offered union all by name from waited
    union all by name from of_the_cluster where getvariable('scope') = 'cluster'
)
