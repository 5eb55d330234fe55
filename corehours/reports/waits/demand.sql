-- One row per period and breakdown of `placed`: the work that waited, also as a part of `availability`.
-- Averages and shares are of all the clusters whose waits are known and chosen, or of the row's own.
-- Both sides of an average cover the same days.
create macro pool_of(cluster) as case when coalesce('cluster' in getvariable('breakdowns'), true) then cluster else '' end;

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
        max(case when resource = 'gpus' then installed end) as installed_gpus
    from availability
    inner join days using (month)
    where reaches(started_at, ended_at, day_from, day_to)
        and (scope = 'cluster' or (scope = 'gpu_type' and 'gpu_type' in getvariable('breakdowns')))
    group by all
),

-- Waits are known by the day, so a day that the records cover in part counts whole, up to their end.
covered_days as (
    select distinct period, day, cluster, seconds_between(day_from, least(day_to, records_end)) as seconds
    from covered
    inner join days using (month)
    semi join (from daily_waits inner join days using (month, day)) using (period, cluster)
    where covered_from < day_to and covered_to > day_from and (getvariable('clusters') is null or cluster in getvariable('clusters'))
),

chosen as (
    select distinct period, cluster, pool_of(cluster) as pool from covered_days
),

pool_days as (
    select period, pool_of(cluster) as pool, day, max(seconds) as seconds from covered_days group by all
),

-- The days on which a pool had GPUs of a type, or any GPUs ('').
gpu_days as (
    select period, pool_of(cluster) as pool, coalesce(name, '') as of_type, day, max(seconds) as seconds
    from covered_days
    inner join offered using (period, day, cluster)
    where installed_gpus > 0 and (scope = 'cluster' or name is not null)
    group by all
),

pools as (
    select period, pool, sum_hours(seconds) as hours from pool_days group by all
),

gpu_pools as (
    select period, pool, of_type as gpu_pool, sum_hours(seconds) as hours_with_gpus from gpu_days group by all
),

available as (
    select period, pool, coalesce(name, '') as of_type, exact_sum(cores) as core_hours, exact_sum(gpus) as gpu_hours
    from chosen
    inner join offered using (period, cluster)
    where scope = 'cluster' or name is not null
    group by all
),

pooled as (
    select
        *,
        pool_of(cluster) as pool,
        case when 'gpu_type' in getvariable('breakdowns') and not breakdown.is_rest then coalesce(gpu_type, '') else '' end as gpu_pool
    from placed
),

added_up as (
    select
        pooled.period,
        breakdown,
        min(pool) as pool,
        min(gpu_pool) as gpu_pool,
        coalesce(sum_hours(waiting_core_seconds), 0) as waiting_core_hours,
        sum_hours(waiting_gpu_seconds) as waiting_gpu_hours,
        {% for each in ("core", "gpu") %}
        sum_hours(part_where(is_covered is not null, waiting_{{ each }}_seconds)) as covered_{{ each }}_hours,
        sum_hours(part_where(has_gpus is not null, waiting_{{ each }}_seconds)) as {{ each }}_hours_with_gpus,
        {% endfor %}
        -- Only a day with capacity can be set against it.
        sum_hours(case when offered.cores is not null then coalesce(waiting_core_seconds, 0) end) as rated_core_hours,
        sum_hours(case when if(gpu_pool = '', offered.gpus is not null, offers_type) then waiting_gpu_seconds end) as rated_gpu_hours,
        sum(jobs_never_started) as jobs_never_started,
        bool_or(is_upper_bound) as is_upper_bound,
        bool_or(is_estimate) as is_estimate,
        bool_or(is_without_deleted_jobs) as is_without_deleted_jobs,
        bool_or(is_provisional) as is_provisional,
        -- Jobs may have waited before the records begin.
        bool_or(is_partial or has_job_log is null) as is_partial
    from pooled
    left join (from offered where scope = 'cluster') as offered using (day, cluster)
    left join (select day, cluster, name as gpu_pool, true as offers_type from offered where installed_gpus > 0)
        using (day, cluster, gpu_pool)
    left join (select day, pool, true as is_covered from pool_days) using (day, pool)
    left join (select day, pool, of_type as gpu_pool, true as has_gpus from gpu_days) using (day, pool, gpu_pool)
    group by pooled.period, breakdown
)

select
    added_up.*,
    -- GPUs that no capacity lists are taken to have been there throughout.
    case
        when gpu_pool <> '' and hours_with_gpus is not null then coalesce(core_hours_with_gpus, 0) / hours_with_gpus
        else coalesce(covered_core_hours, 0) / hours
    end as cores_waiting,
    coalesce(gpu_hours_with_gpus / hours_with_gpus, covered_gpu_hours / hours) as gpus_waiting,
    percent(rated_core_hours, whole.core_hours) as waiting_cores_pct,
    percent(rated_gpu_hours, typed.gpu_hours) as waiting_gpus_pct
from added_up
left join pools using (period, pool)
left join gpu_pools using (period, pool, gpu_pool)
left join available as whole on added_up.period = whole.period and added_up.pool = whole.pool and whole.of_type = ''
left join available as typed on added_up.period = typed.period and added_up.pool = typed.pool and typed.of_type = gpu_pool
