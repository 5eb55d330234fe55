-- What the page is given: each view whose name begins with `page_`. Figures keep six decimals, so they are rounded once.
create macro rounded_sum(figure) as round(sum(figure), 6);
create macro is_chosen(group_name) as getvariable('chosen') is null or group_name in getvariable('chosen');

{% set lacking -%}
    nullif(concat_ws(' ', {% for each in MEASURES if each.name in MAY_BE_UNKNOWN %}
        case when bool_or({{ each.name }} is null and core_hours > 0) and count({{ each.name }}) > 0 then '{{ each.name }}≥' end,
    {% endfor %} null), '')
{%- endset %}
-- The marks of a row that adds others up, as `mark_of_sum` in marks.py gives them.
create macro marks_of_sum(marks, lacking) as nullif(concat_ws(' ', string_agg(distinct marks, ' ' order by marks), lacking), '');

create view page_clusters with (defer_binding) as
select
    month,
    cluster,
    core_hours,
    available_core_hours as available,
    utilization_pct * available_core_hours / 100 as utilized,
    down_core_hours + planned_down_core_hours as down,
    reserved_idle_core_hours as reserved,
    idle_core_hours as idle,
    waiting_core_hours as waiting,
    idle_while_waiting_core_hours as wasted,
    marks
from utilization
order by all;

create view page_days with (defer_binding) as
select
    period as day,
    cluster,
    round(core_hours) as used,
    round(reserved_idle_core_hours) as reserved,
    round(down_core_hours + planned_down_core_hours) as down,
    round(greatest(idle_core_hours, 0)) as idle
from daily_utilization
order by all;

create view page_equipment with (defer_binding) as
select
    month, cluster, 'gpu' as kind, gpu_type as name, gpu_hours as used, available_gpu_hours as available,
    utilization_pct * available_gpu_hours / 100 as utilized, waiting_gpu_hours as waiting, idle_while_waiting_gpu_hours as wasted,
    marks
from gpu_utilization
union all
select
    month, cluster, 'queue', queue, core_hours, available_core_hours, utilization_pct * available_core_hours / 100,
    waiting_core_hours, idle_while_waiting_core_hours, marks
from queue_utilization
where available_core_hours is not null or waiting_core_hours > 0
order by all;

-- Both sides of the averages in `demand`, so that months can be added up.
create view page_demand with (defer_binding) as
with with_gpus as (
    select distinct month, cluster, day, true as has_gpus
    from recorded_days
    inner join availability using (month, cluster)
    where scope = 'cluster' and resource = 'gpus' and installed > 0 and reaches(started_at, ended_at, day_from, day_to)
),

recorded as (
    select month, cluster, day, seconds, has_gpus from recorded_days left join with_gpus using (month, cluster, day)
),

lasted as (
    select month, cluster, sum_hours(seconds) as hours, sum_hours(part_where(has_gpus, seconds)) as hours_with_gpus
    from recorded
    group by all
),

waited as (
    select
        month,
        cluster,
        round(coalesce(sum_hours(part_where(seconds is not null, waiting_core_seconds)), 0), 6) as cores_waited,
        round(sum_hours(part_where(has_gpus is not null, waiting_gpu_seconds)), 6) as gpus_waited,
        round(sum_hours(part_where(seconds is not null, waiting_gpu_seconds)), 6) as unlisted_gpus_waited
    from daily_waits
    left join recorded using (month, cluster, day)
    group by all
),

stated as (
    select month, cluster, sum(jobs_never_started)::bigint as unstarted, marks_of_sum(marks, null) as marks from demand group by all
)

from lasted
full join waited using (month, cluster)
left join stated using (month, cluster)
order by all;

create view page_emissions with (defer_binding) as
select month, cluster, group_name as "group", round(kg_co2e, 6) as kg, round(core_hours_without_energy, 6) as left_out,
    if(kg_co2e is null, 'kg_co2e≥', marks) as marks
from emissions
where is_chosen(group_name)
order by all;

create view page_owners with (defer_binding) as
select month, cluster, group_name as "group", name, unit, owned, entitled_hours as entitled, used_hours as used, marks
from marked_owners
order by all;

create view page_groups with (defer_binding) as
select
    month,
    cluster,
    group_name as "group",
    group_name <> '{{ INTERNAL }}' as is_shared,
    is_shared and group_name <> 'unassigned' as is_named,
    {% for each in MEASURES %} rounded_sum({{ each.name }}) as {{ each.name }}, {% endfor %}
    rounded_sum(estimated_core_hours) as estimated,
    sum(jobs)::bigint as jobs,
    round(sum(measured_core_hours), 2) as measured,
    round(sum(failed_core_hours), 2) as failed,
    round(sum(idle_core_hours), 2) as idle,
    bool_or(is_provisional) as is_provisional,
    any_value(nullif(concat_ws(' ', marks, idle_mark), '')) as marks
from group_hours
left join (
    select month, cluster, group_name, measured_core_hours, failed_core_hours, idle_core_hours,
        nullif(regexp_extract(marks, 'idle_core_hours\S+'), '') as idle_mark
    from efficiency
) using (month, cluster, group_name)
where is_chosen(group_name)
group by all
order by all;

-- Each group's hours by user and by each dimension. What has no name is one more row, so that the rows add up.
-- A very large site does not split each group by each dimension, but only each cluster.
create view parts with (defer_binding) as
with named_splits as (
    from splits
    where dimension in (select dimension from splits where value is not null) and is_chosen(group_name)
)
select *, 'user' as dimension, user_name as name from user_hours where is_chosen(group_name)
union all by name
select
    month,
    cluster,
    case when (select count(value) from splits) <= getvariable('most_rows') or group_name = '{{ INTERNAL }}' then group_name end
        as group_name,
    dimension,
    value as name,
    sum(columns(named_splits.* exclude (month, cluster, group_name, dimension, value, marks))),
    marks_of_sum(marks, {{ lacking }}) as marks
from named_splits
group by all;

-- It also names only the largest of each month. The others are one row.
create view page_parts with (defer_binding) as
with ranked as (
    select
        *,
        dimension = 'user' as is_user,
        row_number() over (partition by month, cluster, group_name, dimension order by name is null, core_hours desc, name)
            as place
    from parts
),

limits as (
    select is_user, min(place) as first_unnamed
    from (
        select is_user, place, sum(count(name)) over (partition by is_user order by place) as so_far
        from ranked
        group by is_user, place
    )
    where so_far > getvariable('most_rows')
    group by is_user
)

select
    month,
    cluster,
    group_name as "group",
    group_name is distinct from '{{ INTERNAL }}' as is_shared,
    dimension,
    case
        when name is null then if(is_user, '(no user named)', '(none)')
        when place >= first_unnamed then '(other)'
        else name
    end as name,
    {% for each in MEASURES %} rounded_sum({{ each.name }}) as {{ each.name }}, {% endfor %}
    rounded_sum(estimated_core_hours) as estimated,
    sum(jobs)::bigint as jobs,
    marks_of_sum(marks, {{ lacking }}) as marks
from ranked
left join limits using (is_user)
group by all
order by all;

create view page_waits with (defer_binding) as
select
    month, cluster, queue, job_size as size, jobs_started as jobs,
    round(jobs_started * mean_wait_seconds, 3) as waited, median_wait_seconds as median, round(p90_wait_seconds, 3) as p90
from queue_waits
where mean_wait_seconds is not null
order by all;

create view page_sizes with (defer_binding) as
select month, cluster, [{% for size in JOB_SIZES %} sum({{ size.column }}), {% endfor %}] as sizes
from efficiency
group by all
order by all;

create view page_evidence with (defer_binding) as
select month, cluster, evidence, is_counted as counted, sum(core_hours) as hours
from reconciliation
group by all
order by all;

create view page_restated with (defer_binding) as
select month, cluster, group_name as "group", issued_core_hours as issued, core_hours from restatements order by all;

-- Those that run come first, the soonest to run out on top. Only those have a history.
create view page_budgets with (defer_binding) as
with histories as (
    select group_name, name, cluster, unit, starts_on, ends_on, granted, list([day - starts_on + 1, round(used, 2)] order by day) as history
    from budget_history
    where ends_on >= (select min(ends_on) from budgets where not has_ended)
    group by group_name, name, cluster, unit, starts_on, ends_on, granted, line
),

-- A group that has yet to join, or left before it began, has no part in it.
shared as (
    select group_name, name, starts_on, list_sort(list_distinct(flatten(list(members)))) as sharers
    from budget_history
    where shared_by is not null
    group by all
)

select
    row_number() over (
        order by has_ended, elapsed_pct = 0, case when not has_ended then runs_out_on end, ends_on desc, group_name, name, cluster, unit, granted, used
    ) as place,
    group_name as "group", name, cluster, unit, starts_on::varchar as starts, ends_on::varchar as ends,
    granted, used, remaining, used_pct / 100 as share, runs_out_on::varchar as runs_out, has_ended, elapsed_pct > 0 as has_begun, marks,
    case when not has_ended then (
        select arg_min(history, abs(history[-1][2] - marked_budgets.used))
        from histories
        where (histories.group_name, histories.name, histories.cluster, histories.unit, histories.starts_on, histories.granted)
            is not distinct from (marked_budgets.group_name, marked_budgets.name, marked_budgets.cluster, marked_budgets.unit, marked_budgets.starts_on, marked_budgets.granted)
    ) end as history,
    ends_on - starts_on + 1 as days,
    [member for member in coalesce(sharers, []) if member not in members] as former,
    sharers as shared_by
from marked_budgets
left join shared using (group_name, name, starts_on)
order by place;
