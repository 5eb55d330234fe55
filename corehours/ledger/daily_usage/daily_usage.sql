-- One row per user, group, cluster, day in `slices` and value of each dimension: `usage` held, and `jobs` ended.
create macro job_size(cores) as
case {% for size in JOB_SIZES %} when cores <= {{ size.most_cores }} then '{{ size.name }}' {% endfor %} end;

with derived as (
    select
        *,
        cpu_seconds is not null as is_measured,
        -- A run that uses more than it holds does not make up for another. A sub-task holds nothing, and adds to its run.
        case when core_seconds > 0 and cpu_seconds > core_seconds then cpu_seconds - core_seconds end as excess_seconds,
        memory_gib_seconds * memory_used_pct / 100 as peak_gib_seconds,
        case when memory_used_pct is not null then memory_gib_seconds end as allocated_gib_seconds,
        case when time_limit_used_pct > 1e-6 then core_seconds end as limited_seconds,
        case when time_limit_used_pct > 1e-6 then core_seconds / time_limit_used_pct * 100 end as allowed_seconds,
        unnest(range(day_in_utc(started_at), day_in_utc(ended_at) + 1)) as utc_day
    from usage
),

cut as (
    select
        *,
        started_at < slice_from or ended_at > slice_to as is_cut,
        case when is_cut then seconds_between(greatest(started_at, slice_from), least(ended_at, slice_to)) else 1 end as part,
        case when is_cut then seconds_between(started_at, ended_at) else 1 end as whole
    from derived
    inner join slices using (utc_day, month)
    where reaches(started_at, ended_at, slice_from, slice_to) and utc_day = day_in_utc(greatest(started_at, slice_from))
),

pieces as (
    select
        month, day, slice_from, cluster, group_name, user_name, evidence,
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
        job_size(cores) as job_size,
        is_estimate, is_failed, is_measured, has_capacity, is_reserved_idle,
        case when is_uneven and is_cut then started_at end as uneven_from,
        case when uneven_from is not null then ended_at end as uneven_to,
        {% for name in summed %} {{ name }} * part / whole as {{ name }},
        {% endfor %}
        1 as pieces
    from cut
),

-- A run with several types of GPU is counted under the first.
ends as (
    select
        slices.month, day, slice_from, cluster, group_name, user_name, 'jobs' as evidence,
        {% for each in OTHER_DIMENSIONS %} {{ each.name }}, {% endfor %}
        split_part(gpu_type, '+', 1) as gpu_type,
        job_size(cores) as job_size,
        false as is_estimate, is_failed, cpu_seconds is not null as is_measured, false as has_capacity,
        false as is_reserved_idle,
        1 as jobs
    from jobs
    inner join slices on day_in_utc(ended_at) = utc_day
    where ended_at >= slice_from and ended_at < slice_to and left_out is null
),

added_up as (
    select
        month, day, slice_from as placed_at, cluster, group_name, user_name, evidence,
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
        job_size, is_estimate, is_failed, is_measured, has_capacity, is_reserved_idle, uneven_from, uneven_to,
        {% for name in summed %} exact_sum({{ name }}) as {{ name }},
        {% endfor %}
        sum(pieces) as pieces,
        sum(jobs) as jobs
    from (from pieces union all by name from ends)
    group by all
)

select added_up.*, uncovered_from is null as is_covered
from added_up
left join uncovered on added_up.cluster = uncovered.cluster and placed_at >= uncovered_from and placed_at < uncovered_to
