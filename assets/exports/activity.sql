-- Who was active in each period, and in the same months a year before.
with active as (
    from user_hours
    where (core_hours > 0 or jobs > 0) and group_name <> '{{ INTERNAL }}'
        and cluster = coalesce($cluster, cluster) and group_name = coalesce($group_name, group_name)
),

sighted as (
    select
        *,
        case when $by_cluster then cluster end as shown_cluster,
        case when $by_group then group_name end as shown_group,
        nullif(group_name, 'unassigned') as named_group,
        month = min(month) over (partition by shown_cluster, shown_group, user_name) as is_users_first,
        month = min(month) over (partition by shown_cluster, group_name) as is_groups_first
    from active
),

counted as (
    select
        period,
        shown_cluster,
        shown_group,
        is_year_before,
        nullif(count(distinct user_name), 0) as active_users,
        case when count(user_name) > 0 then count(distinct user_name) filter (is_users_first) end as new_users,
        count(distinct named_group) as active_groups,
        count(distinct named_group) filter (is_groups_first) as new_groups,
        sum(jobs) as jobs,
        exact_sum(core_hours) as core_hours,
        exact_sum(gpu_hours) as gpu_hours,
        bool_or(is_provisional) as is_provisional
    from sighted
    inner join compared using (month)
    group by all
),

lengths as (
    select period, count(*) filter (not is_year_before) as months, bool_or(is_unfinished) as is_unfinished
    from compared
    group by period
),

-- A year before that the records cover only in part would make any period look like growth.
covered as (
    select period, case when $by_cluster then cluster end as covered_cluster, count(distinct month) as months_before
    from utilization
    inner join compared using (month)
    where is_year_before and cluster = coalesce($cluster, cluster)
    group by all
)

select
    counted.period,
    shown_cluster as cluster,
    shown_group as group_name,
    months,
    {%- for figure in ("active_users", "new_users", "active_groups", "new_groups", "jobs", "core_hours", "gpu_hours") %}
    {%- set nothing = "null" if figure in ("active_users", "new_users", "jobs", "gpu_hours") else 0 %}
    coalesce(any_value({{ figure }}) filter (not is_year_before), {{ nothing }}) as {{ figure }},
    case when months_before = months then coalesce(any_value({{ figure }}) filter (is_year_before), {{ nothing }}) end
        as {{ figure }}_year_before,
    {%- endfor %}
    is_unfinished or coalesce(bool_or(is_provisional) filter (not is_year_before), false) as is_provisional
from counted
inner join lengths using (period)
left join covered on counted.period = covered.period and shown_cluster is not distinct from covered_cluster
group by counted.period, shown_cluster, shown_group, months, months_before, is_unfinished
order by counted.period, shown_cluster, shown_group
