-- One row per day, cluster and value of each breakdown: the core-seconds and GPU-seconds of `waits`.
-- A wait meets the days that it reaches; one that never began, only the day on which it is counted.
with met as (
    select
        *,
        since < day_to and until >= day_from as is_waiting,
        unstarted_at >= day_from and unstarted_at < day_to as is_counted,
        case when is_waiting then seconds_between(greatest(since, day_from), least(until, day_to)) end as seconds
    from (
        select *, utc_days_of(least(since, unstarted_at), greatest(case when since is not null then until end, unstarted_at)) as utc_days
        from waits
    )
    inner join by_utc_days using (month, utc_days)
)

select
    month,
    day,
    cluster,
    {% for name in breakdowns %} {{ name }}, {% endfor %}
    {% for name in unused %} null::varchar as {{ name }}, {% endfor %}
    bool_or(is_upper_bound and coalesce(seconds > 0, false)) as is_upper_bound,
    bool_or(is_estimate) as is_estimate,
    bool_or(is_without_deleted_jobs) as is_without_deleted_jobs,
    exact_sum(cores * seconds) as waiting_core_seconds,
    exact_sum(gpus * seconds) as waiting_gpu_seconds,
    sum(case when is_estimate then null when is_counted then tasks else 0 end) as jobs_never_started
from met
where is_waiting or is_counted
group by all
