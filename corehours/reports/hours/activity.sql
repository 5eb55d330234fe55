-- One row per period and breakdown: who was active in `broken_down`, then and in the same months a year before.
-- It looks at all months, so not at `placed`.
with compared as (
    select distinct period, month, false as is_year_before, is_unfinished from days
    union all
    select distinct period, strftime(day - interval 1 year, '%Y-%m'), true, false from days
),

sighted as (
    select
        *,
        case when 'cluster' in getvariable('breakdowns') then cluster end as shown_cluster,
        nullif(group_name, 'unassigned') as named_group,
        min(records_begin) over (partition by shown_cluster) as all_records_begin,
        -- Whoever is there when a cluster's records begin may have been there before.
        month = records_begin as is_first_of_records,
        month = min(month) over (partition by breakdown, user_name)
            and not bool_or(is_first_of_records) over (partition by breakdown, user_name, month) as is_users_first,
        month = min(month) over (partition by breakdown, group_name)
            and not bool_or(is_first_of_records) over (partition by breakdown, group_name, month) as is_groups_first
    from broken_down
    left join (select cluster, min(month) as records_begin from cluster_months group by all) using (cluster)
    where (core_hours > 0 or jobs > 0) and group_name <> '{{ INTERNAL }}'
        and (getvariable('group_name') is null or group_name = getvariable('group_name'))
),

counted as (
    select
        period,
        breakdown,
        shown_cluster,
        is_year_before,
        nullif(count(distinct user_name), 0) as active_users,
        bool_or(is_first_of_records) as has_new_records,
        bool_or(month = all_records_begin) as has_no_past,
        case when count(user_name) > 0 and not has_no_past then count(distinct user_name) filter (is_users_first) end as new_users,
        count(distinct named_group) as active_groups,
        case when not has_no_past then count(distinct named_group) filter (is_groups_first) end as new_groups,
        bit_or(too_low) as too_low,
        bit_or(too_high) as too_high,
        bit_or(estimated) as estimated,
        sum(jobs) as jobs,
        exact_sum(core_hours) as core_hours,
        exact_sum(gpu_hours) as gpu_hours
    from sighted
    inner join compared using (month)
    group by all
),

lengths as (
    select period, count(*) filter (not is_year_before) as months, bool_or(is_unfinished) as is_unfinished
    from compared
    group by period
),

-- Only whole months of the same clusters are compared, or a missing log or an unfinished month would look like change.
of_clusters as (
    select
        period,
        cluster,
        count(*) filter (is_year_before) as months_before,
        count(*) filter (not is_year_before) as months_now,
        bool_or(missing is not null or is_provisional) as lacks_hours,
        bool_or(missing is not null and not is_year_before) as lacks_hours_now,
        bool_or(is_provisional and not is_year_before) as awaits_hours
    from cluster_months
    inner join compared using (month)
    where getvariable('cluster') is null or cluster = getvariable('cluster')
    group by all
),

covered as (
    select
        period,
        case when 'cluster' in getvariable('breakdowns') then cluster end as covered_cluster,
        bool_and(not lacks_hours and (months_before = months or months_now = 0)) and max(months_before = months)
            as is_comparable,
        bool_or(lacks_hours_now) as is_partial,
        bool_or(awaits_hours) as is_provisional
    from of_clusters
    inner join lengths using (period)
    group by all
)

select
    counted.period,
    breakdown,
    months,
    {% for figure, nothing in {"active_users": "null", "new_users": "null", "active_groups": 0, "new_groups": "if(bool_or(has_no_past), null, 0)",
        "jobs": "null", "core_hours": 0, "gpu_hours": "null"}.items() %}
    coalesce(any_value({{ figure }}) filter (not is_year_before), {{ nothing }}) as {{ figure }},
    case when is_comparable then coalesce(any_value({{ figure }}) filter (is_year_before), {{ nothing }}) end
        as {{ figure }}_year_before,
    {% endfor %}
    {% for name in ("has_new_records", "too_low", "too_high", "estimated") %} any_value({{ name }}) filter (not is_year_before) as {{ name }},
    any_value({{ name }}) filter (is_year_before) as {{ name }}_before,
    {% endfor %}
    is_unfinished or coalesce(is_partial or covered.is_provisional, false) as is_provisional,
    coalesce(is_partial, false) as is_partial
from counted
inner join lengths using (period)
left join covered on counted.period = covered.period and shown_cluster is not distinct from covered_cluster
group by counted.period, breakdown, months, is_comparable, covered.is_partial, covered.is_provisional, is_unfinished
