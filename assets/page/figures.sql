-- What the page is given: each view whose name begins with `page_`. Figures keep six decimals, so they are rounded once.
{%- set sums %}
{%- for each in MEASURES %} round(sum({{ each.name }}), 6) as {{ each.name }}, {% endfor %}
round(sum(estimated_core_hours), 6) as estimated
{%- endset %}

create view page_clusters as
select
    month,
    cluster,
    core_hours,
    available_core_hours as available,
    utilization_pct * available_core_hours / 100 as utilized,
    down_core_hours + planned_down_core_hours as down,
    reserved_idle_core_hours as reserved,
    idle_core_hours as idle,
    coverage_pct as coverage
from utilization
order by all;

create view page_days as
select
    period as day,
    cluster,
    round(core_hours) as used,
    round(reserved_idle_core_hours) as reserved,
    round(down_core_hours + planned_down_core_hours) as down,
    round(greatest(idle_core_hours, 0)) as idle
from days
order by all;

create view page_equipment as
select month, cluster, 'gpu' as kind, gpu_type as name, gpu_hours as used, available_gpu_hours as available,
    utilization_pct * available_gpu_hours / 100 as utilized
from gpu_utilization
union all
select month, cluster, 'queue', queue, core_hours, available_core_hours, utilization_pct * available_core_hours / 100
from queue_utilization
where available_core_hours is not null
order by all;

create view page_groups as
select
    month,
    cluster,
    group_name as "group",
    {{ sums }},
    sum(jobs)::bigint as jobs,
    round(sum(measured_core_hours), 2) as measured,
    round(sum(failed_core_hours), 2) as failed
from group_hours
left join (select month, cluster, group_name, measured_core_hours, failed_core_hours from efficiency)
    using (month, cluster, group_name)
group by all
order by all;

-- A very large site names only the largest of each month. The others are one row, so that the names add up.
{%- macro largest(source, keys, figures) %}
with ranked as (
    select *, row_number() over (partition by {{ keys }} order by core_hours desc, name) as place from {{ source }}
),

most as (
    select coalesce(min(place) - 1, 1e9) as named
    from (select place, sum(count(*)) over (order by place) as so_far from ranked group by place)
    where so_far > getvariable('most_rows')
)

select {{ keys }}, case when place <= named then name else '(other)' end as name, {{ figures }}
from ranked, most
group by all
order by all
{%- endmacro %}

create view named_users as select group_name as "group", user_name as name, * from user_hours where user_name is not null;
create view page_users as {{ largest("named_users", 'month, cluster, "group"', sums ~ ", sum(jobs)::bigint as jobs") }};

-- Nor does it split each group by each dimension, but only each cluster.
create view named_values as
select
    month,
    cluster,
    case when (select count(*) from splits) <= getvariable('most_rows') then group_name end as "group",
    dimension,
    value as name,
    sum(columns(splits.* exclude (month, cluster, group_name, dimension, value)))
from splits
group by all;
create view page_splits as {{ largest("named_values", 'month, cluster, "group", dimension', sums) }};

create view page_waits as
select
    month, cluster, queue, job_size as size, jobs_started as jobs,
    round(mean_wait_seconds, 3) as mean, median_wait_seconds as median, round(p90_wait_seconds, 3) as p90
from queue_waits
where mean_wait_seconds is not null
order by all;

create view page_sizes as
select month, cluster, [{% for size in JOB_SIZES %} sum({{ size.column }}), {% endfor %}] as sizes
from efficiency
group by all
order by all;

create view page_evidence as
select month, cluster, evidence, is_counted as counted, sum(core_hours) as hours
from reconciliation
group by all
order by all;

create view page_restated as
select month, cluster, group_name as "group", issued_core_hours as issued, core_hours from restatements order by all;

create view page_budgets as
select
    group_name as "group", name, cluster, unit, starts_on::varchar as starts, ends_on::varchar as ends, granted,
    max(used) as used,
    runs_out_on::varchar as runs_out,
    list([day - starts_on + 1, round(used, 2)] order by day) as history,
    ends_on - starts_on + 1 as days
from budget_history
group by group_name, name, cluster, unit, starts_on, ends_on, granted, runs_out_on, line
order by line;

select month, group_name, sum(core_hours) as core_hours, bool_or(is_provisional) as is_provisional
from group_hours
where month = (select max(month) from group_hours where core_hours > 0)
group by all
order by core_hours desc, group_name
