-- A group's part of its cluster's hours, and of those that were available.
with available as (
    select
        month,
        cluster,
        sum_hours((installed - down - planned_down) * seconds_between(started_at, ended_at)) as available_core_hours,
        min(started_at) as cores_from,
        bool_or(is_by_interval) as is_by_interval
    from availability
    inner join months using (month)
    where scope = 'cluster' and resource = 'cores'
    group by month, month_from, cluster
    having arg_min(origin, started_at) <> 'scheduler' or min(started_at) <= month_from
),

of_capacity as (
    select
        month as period,
        cluster,
        group_name,
        percent(
            coalesce(sum_hours(part_where(placed_at >= cores_from and (has_capacity or not is_by_interval), core_seconds)), 0),
            available_core_hours
        ) as capacity_pct
    from daily_usage
    inner join available using (month, cluster)
    group by month, cluster, group_name, available_core_hours
)

select
    with_jobs.*,
    percent(shared_core_hours, cluster_hours) as share_pct,
    capacity_pct
from with_jobs
left join (
    select period, heading.cluster, exact_sum(shared_core_hours) as cluster_hours from with_jobs group by all
) as clusters on with_jobs.period = clusters.period and heading.cluster = clusters.cluster
left join of_capacity
    on with_jobs.period = of_capacity.period and heading.cluster = of_capacity.cluster
    and heading.group_name = of_capacity.group_name
