-- One row per period and breakdown of `placed`: the work that waited, also as a part of `availability`.
-- Averages and shares are of all the clusters whose waits are known and chosen, or of the row's own: its pool.
-- Both sides of each cover the same days. For a type of GPU or a queue, those are the days on which it existed.
create macro pool_of(cluster) as case when coalesce('cluster' in getvariable('breakdowns'), true) then cluster else '' end;
create macro part_scope() as case
    when 'gpu_type' in getvariable('breakdowns') then 'gpu_type'
    when coalesce('queue' in getvariable('breakdowns'), true) then 'queue'
end;

with covered_days as (
    from recorded_days
    semi join (from daily_waits inner join days using (month, day)) using (period, cluster)
    where getvariable('clusters') is null or cluster in getvariable('clusters')
),

-- `part` is a type of GPU or a queue, or '' for the whole cluster.
offered as (
    select
        period,
        day,
        cluster,
        coalesce(name, '') as part,
        {% for each in ("cores", "gpus") %}
        sum_hours(case when resource = '{{ each }}' then
            (installed - down - planned_down) * seconds_between(greatest(started_at, day_from), least(ended_at, day_to))
        end) as {{ each }},
        {% endfor %}
        bool_or(installed > 0) as is_there,
        bool_or(resource = 'gpus' and installed > 0) as has_gpus
    from availability
    inner join covered_days using (month, cluster)
    where reaches(started_at, ended_at, day_from, day_to) and (scope = 'cluster' or (scope = part_scope() and name is not null))
    group by all
),

pool_days as (
    select
        period, pool_of(cluster) as pool, day, max(seconds) as seconds,
        exact_sum(cores) as cores, exact_sum(gpus) as gpus, coalesce(bool_or(has_gpus), false) as has_gpus
    from covered_days
    left join (from offered where part = '') using (period, day, cluster)
    group by all
),

listed_days as (
    select period, pool_of(cluster) as pool, part, day, exact_sum(gpus) as own_gpus from offered where part <> '' and is_there group by all
),

part_days as (
    select *, '' as part from pool_days
    union all by name
    select * exclude (own_gpus) replace (if(part_scope() = 'gpu_type', own_gpus, gpus) as gpus)
    from listed_days
    inner join pool_days using (period, pool, day)
),

parts as (
    select
        period, pool, part,
        sum_hours(seconds) as hours,
        sum_hours(case when has_gpus then seconds end) as hours_with_gpus,
        exact_sum(cores) as available_core_hours,
        exact_sum(gpus) as available_gpu_hours
    from part_days
    group by all
),

-- What no capacity lists is taken to have been there throughout.
pooled as (
    select own.*, coalesce(parts.part, '') as part
    from (
        select
            *,
            pool_of(cluster) as pool,
            case when not breakdown.is_rest then case part_scope() when 'gpu_type' then gpu_type when 'queue' then queue end end as named
        from placed
    ) as own
    left join parts on own.period = parts.period and own.pool = parts.pool and named = parts.part
),

added_up as (
    select
        period,
        breakdown,
        min(pool) as pool,
        min(part) as part,
        bool_or(named is not null and part = '' and part_scope() = 'gpu_type') as is_unlisted_type,
        coalesce(sum_hours(waiting_core_seconds), 0) as waiting_core_hours,
        sum_hours(waiting_gpu_seconds) as waiting_gpu_hours,
        {% for each in ("core", "gpu") %}
        sum_hours(part_where(existed.seconds is not null, waiting_{{ each }}_seconds)) as covered_{{ each }}_hours,
        -- Only a day with capacity can be set against it.
        sum_hours(case when existed.seconds is not null and own_cluster.{{ each }}s is not null then waiting_{{ each }}_seconds end)
            as rated_{{ each }}_hours,
        {% endfor %}
        bool_or(own_cluster.cores is not null) as has_capacity,
        sum_hours(part_where(coalesce(existed.has_gpus, false), waiting_gpu_seconds)) as gpu_hours_with_gpus,
        sum(jobs_never_started) as jobs_never_started,
        bool_or(is_upper_bound) as is_upper_bound,
        bool_or(is_estimate) as is_estimate,
        bool_or(is_without_deleted_jobs) as is_without_deleted_jobs,
        bool_or(is_provisional) as is_provisional,
        -- Jobs may have waited before the records begin.
        bool_or(is_partial or has_job_log is null) as is_partial
    from pooled
    left join (select period, day, cluster, cores, gpus from offered where part = '') as own_cluster using (period, day, cluster)
    left join part_days as existed using (period, day, pool, part)
    group by period, breakdown
)

select
    added_up.*,
    coalesce(covered_core_hours, 0) / hours as cores_waiting,
    case when waiting_gpu_hours is not null then coalesce(gpu_hours_with_gpus / hours_with_gpus, covered_gpu_hours / hours) end
        as gpus_waiting,
    case when has_capacity then percent(coalesce(rated_core_hours, 0), available_core_hours) end as waiting_cores_pct,
    case when not is_unlisted_type then percent(rated_gpu_hours, available_gpu_hours) end as waiting_gpus_pct
from added_up
left join parts using (period, pool, part)
