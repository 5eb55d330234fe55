-- One row per user, group, cluster, day in `slices` and value of each dimension: `loaded_pieces` held, and `runs` ended.
-- Rows are added up by a number, which stands for all the texts of a row in `daily_kinds`.
create view described with (defer_binding) as
with kinds as (
    select *, null as run_kind from piece_kinds
    union all by name
    -- A run with several types of GPU is counted under the first.
    select * replace (split_part(gpu_type, '+', 1) as gpu_type, false as has_capacity, false as is_reserved_idle) from run_kinds
)
select
    coalesce(piece_kind, -run_kind) as any_kind, month, cluster, group_name, user_name, evidence,
    {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    job_size, is_failed, is_measured, has_capacity, is_reserved_idle, unknown_measures, doubt
from kinds;

create table day_kinds as
select
    any_kind,
    dense_rank() over (order by hash(
        *columns(* exclude (any_kind)),
        {% for each in DIMENSIONS %} shifted({{ each.name }}), {% endfor %}
        shifted(cluster), shifted(group_name), shifted(user_name)
    )) as day_kind
from described;

create view sampled with (defer_binding) as
from described inner join (select day_kind, max(any_kind) as any_kind from day_kinds group by all) using (any_kind);

create view daily_kinds with (defer_binding) as select * exclude (any_kind, unknown_measures, doubt) from sampled;

-- Most sites lack some measures, and a sum of nothing would cost as much memory as any other.
set variable absent = (
    select [{% for each in MEASURES %} if(count({{ each.stored_as }}) = 0, '{{ each.stored_as }}', ''), {% endfor %}] from loaded_pieces
);

with derived as (
    select
        *,
        -- A run that uses more than it holds does not make up for another. A sub-task holds nothing, and adds to its run.
        case when core_seconds > 0 and cpu_seconds > core_seconds then cpu_seconds - core_seconds end as excess_seconds,
        memory_gib_seconds * memory_used_pct / 100 as peak_gib_seconds,
        case when memory_used_pct is not null then memory_gib_seconds end as allocated_gib_seconds,
        case when time_limit_used_pct > 1e-6 then core_seconds end as limited_seconds,
        case when time_limit_used_pct > 1e-6 then core_seconds / time_limit_used_pct * 100 end as allowed_seconds
    from (select loaded_pieces.*, day_kind from loaded_pieces inner join day_kinds on piece_kind = any_kind)
),

cut as (
    select
        *,
        started_at < slice_from or ended_at > slice_to as is_cut,
        case when is_cut then seconds_between(greatest(started_at, slice_from), least(ended_at, slice_to)) else 1 end as part,
        case when is_cut then seconds_between(started_at, ended_at) else 1 end as whole
    from derived
    -- Every piece meets a slice. With an inner join DuckDB would expect few rows, and hash the wrong side of later joins.
    left join by_utc_days on utc_days_of(started_at, ended_at) = utc_days and reaches(started_at, ended_at, slice_from, slice_to)
),

held as (
    select
        day_kind, slice_from, is_estimate,
        case when is_uneven and is_cut then started_at end as uneven_from,
        case when uneven_from is not null then ended_at end as uneven_to,
        {% for name in summed %} exact_sum(if('{{ name }}' in getvariable('absent'), null, {{ name }} * part / whole)) as {{ name }},
        {% endfor %}
        bool_or(node_share is null) as has_unsized_nodes,
        bool_or(node_share < 1) as has_shared_nodes,
        count(*) as pieces
    from cut
    group by all
),

ended as (
    select day_kind, slice_from, count(*) as jobs
    from runs
    inner join by_utc_days on utc_days_of(ended_at, ended_at) = utc_days
    inner join day_kinds on -run_kind = any_kind
    where ended_at >= slice_from and ended_at < slice_to and left_out is null
    group by all
),

added_up as (
    select
        held.* replace (
            coalesce(held.day_kind, ended.day_kind) as day_kind,
            coalesce(held.slice_from, ended.slice_from) as slice_from,
            coalesce(is_estimate, false) as is_estimate
        ),
        jobs
    from held
    full join ended on ended.day_kind = case when not is_estimate and uneven_from is null then held.day_kind end
        and ended.slice_from = held.slice_from
),

-- Each `lowers` or `raises` these bits of figures.
{% set of_nodes = BITS.node_hours + BITS.energy_kwh %}
{% set of_hours = BITS.jobs - 1 %}
doubted_kinds as (
    select
        day_kind,
        cluster,
        if(evidence = 'jobs', 0, {{ BITS.jobs }}) as uncounted,
        if(doubt in {{ codes.gpus_too_low | list }}, {{ BITS.gpu_hours }}, 0) as lowers_gpus,
        if(doubt in {{ codes.too_low | list }}, {{ of_hours }}, 0) as lowers,
        case
            when (month, cluster) in (select (month, unnest([one, other])) from shared_runs) then {{ of_hours + BITS.jobs }}
            when doubt in {{ codes.too_high | list }} then {{ of_hours }}
            when doubt in {{ codes.gpus_too_high | list }} then {{ BITS.gpu_hours }}
            else 0
        end as raises
    from sampled
),

with_figures as (
    select
        *,
        0 {% for each in MEASURES %} + if({{ each.stored_as }} > 0, {{ BITS[each.name] }}, 0) {% endfor %} as present,
        0 {% for each in MEASURES if each.name in MAY_BE_UNKNOWN %} + if({{ each.stored_as }} is null, {{ BITS[each.name] }}, 0) {% endfor %}
            as absent
    from added_up
)

select
    with_figures.* exclude (slice_from, absent, has_unsized_nodes, has_shared_nodes),
    day,
    slice_from as placed_at,
    uncovered_from is null as is_covered,
    if(core_seconds > 0, absent + uncounted, 0) | lowers_gpus | (lowers & (present | {{ of_hours - BITS.gpu_hours }})) as too_low,
    (present | if(jobs > 0, {{ BITS.jobs }}, 0)) & (raises | if(has_unsized_nodes, {{ of_nodes }}, 0)) as too_high,
    present & case when is_estimate then {{ of_hours }} when has_shared_nodes then {{ of_nodes }} else 0 end as estimated
from with_figures
inner join (select day, slice_from from slices) using (slice_from)
inner join doubted_kinds as kinds using (day_kind)
left join uncovered on kinds.cluster = uncovered.cluster and slice_from >= uncovered_from and slice_from < uncovered_to
