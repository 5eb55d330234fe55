-- One row per period and breakdown of `placed`: the work that waited, also as a part of `availability`.
-- Averages and shares are of all the clusters whose waits are known and chosen, or of the row's own.
with offered as (
    select
        period,
        day,
        cluster,
        scope,
        name,
        {% for each in ("cores", "gpus") %}
        sum_hours(case when resource = '{{ each }}' then
            (installed - down - planned_down) * seconds_between(greatest(started_at, day_from), least(ended_at, day_to))
        end) as {{ each }},
        {% endfor %}
    from availability
    inner join days using (month)
    where reaches(started_at, ended_at, day_from, day_to)
        and (scope = 'cluster' or (scope = 'gpu_type' and 'gpu_type' in getvariable('breakdowns')))
    group by all
),

chosen as (
    select
        period,
        cluster,
        case when coalesce('cluster' in getvariable('breakdowns'), true) then cluster else '' end as pool,
        sum_hours(greatest(seconds_between(day_from, least(day_to, records_end)), 0)) as hours
    from (select distinct period, cluster from daily_waits inner join days using (month, day))
    inner join days using (period)
    left join record_ends using (month, cluster)
    where records_end is not null and (getvariable('clusters') is null or cluster in getvariable('clusters'))
    group by all
),

pools as (
    select period, pool, max(hours) as hours from chosen group by all
),

available as (
    select period, pool, coalesce(name, '') as of_type, exact_sum(cores) as core_hours, exact_sum(gpus) as gpu_hours
    from chosen
    inner join offered using (period, cluster)
    where scope = 'cluster' or name is not null
    group by all
),

added_up as (
    select
        placed.period,
        breakdown,
        case when coalesce('cluster' in getvariable('breakdowns'), true) then min(placed.cluster) else '' end as pool,
        case when 'gpu_type' in getvariable('breakdowns') and not breakdown.is_rest then coalesce(min(gpu_type), '') else '' end as gpu_pool,
        coalesce(sum_hours(waiting_core_seconds), 0) as waiting_core_hours,
        sum_hours(waiting_gpu_seconds) as waiting_gpu_hours,
        -- Only a day with capacity can be set against it.
        sum_hours(case when offered.cores is not null then coalesce(waiting_core_seconds, 0) end) as rated_core_hours,
        sum_hours(case when offered.gpus is not null then waiting_gpu_seconds end) as rated_gpu_hours,
        sum(jobs_never_started) as jobs_never_started,
        bool_or(is_upper_bound) as is_upper_bound,
        bool_or(is_estimate) as is_estimate,
        bool_or(is_without_deleted_jobs) as is_without_deleted_jobs,
        bool_or(is_provisional) as is_provisional,
        -- Jobs may have waited before the records begin.
        bool_or(is_partial or has_job_log is null) as is_partial
    from placed
    left join (from offered where scope = 'cluster') as offered using (day, cluster)
    group by placed.period, breakdown
)

select
    added_up.*,
    waiting_core_hours / nullif(hours, 0) as cores_waiting,
    waiting_gpu_hours / nullif(hours, 0) as gpus_waiting,
    percent(rated_core_hours, whole.core_hours) as waiting_cores_pct,
    percent(rated_gpu_hours, typed.gpu_hours) as waiting_gpus_pct
from added_up
left join pools using (period, pool)
left join available as whole on added_up.period = whole.period and added_up.pool = whole.pool and whole.of_type = ''
left join available as typed on added_up.period = typed.period and added_up.pool = typed.pool and typed.of_type = gpu_pool
