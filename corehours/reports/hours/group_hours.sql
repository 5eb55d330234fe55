-- One row per month, cluster and group in `with_shares`, with its part of the cluster's hours in `availability`.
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
            coalesce(sum_hours(part_where(is_rated, core_seconds)), 0),
            available_core_hours
        ) as capacity_pct
    from (
        select *, is_covered and placed_at >= cores_from and (has_capacity or not is_by_interval) as is_rated
        from daily_usage
        inner join available using (month, cluster)
    )
    group by month, cluster, group_name, available_core_hours
)

select with_shares.*, capacity_pct
from with_shares
left join of_capacity
    on with_shares.period = of_capacity.period and breakdown.cluster = of_capacity.cluster
    and breakdown.group_name = of_capacity.group_name
