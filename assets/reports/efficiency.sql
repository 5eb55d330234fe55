with by_kind as (
    select
        cluster,
        group_name,
        cores,
        is_failed,
        exact_sum(core_seconds) as seconds,
        exact_sum(cpu_seconds) as cpu_seconds,
        cpu_seconds is not null as is_measured
    from usage
    group by cluster, group_name, cores, is_failed, usage.cpu_seconds is not null
),

by_group as (
    select
        cluster,
        group_name,
        hours(seconds) as core_hours,
        hours(cpu_seconds) as cpu_hours,
        hours(seconds * is_measured::int) as measured_core_hours,
        hours(seconds * is_failed::int) as failed_core_hours,
        hours(seconds * (cores <= 1)::int) as core_hours_1,
        hours(seconds * (cores > 1 and cores <= 8)::int) as core_hours_2_to_8,
        hours(seconds * (cores > 8 and cores <= 64)::int) as core_hours_9_to_64,
        hours(seconds * (cores > 64 and cores <= 512)::int) as core_hours_65_to_512,
        hours(seconds * (cores > 512)::int) as core_hours_over_512
    from by_kind
    group by all
)

select
    getvariable('month') as month,
    by_group.*,
    percent(cpu_hours, measured_core_hours) as cpu_efficiency_pct,
    coalesce(is_provisional, true) as is_provisional
from by_group
left join clusters using (cluster)
order by cluster, core_hours desc, group_name
