-- One row per month, cluster, group and evidence: counted hours from `daily_usage`, others from `displaced_hours`.
with both_sides as (
    select month, cluster, group_name, evidence, true as is_counted, sum_hours(core_seconds) as core_hours
    from daily_usage
    where pieces > 0
    group by all
    union all by name
    select *, false as is_counted from displaced_hours
)

select both_sides.*, coalesce(is_provisional, true) as is_provisional, coalesce(is_partial, false) as is_partial
from both_sides
left join cluster_months using (month, cluster)
order by cluster, group_name, evidence, is_counted
