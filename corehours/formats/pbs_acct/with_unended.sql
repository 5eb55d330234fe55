-- A job that is lost with its node gets no end record. This is a problem once the log has passed the job's time limit.
with unended as (
    from records as started
    where record_type = 'S' and requested_walltime_seconds between 1 and 1e8 and not exists (
        from ended
        where ended.month = started.month and ended.cluster = started.cluster and ended.job_id = started.job_id
            and ended.ended_at >= started.started_at
    )
    qualify row_number() over (partition by month, cluster, job_id order by started_at desc, source_segment, source_line) = 1
)

from spans
union all by name
select
    month,
    cluster,
    'note' as role,
    (job_id, null::timestamptz, started_at) as run_key,
    job_id,
    started_at,
    started_at as held_to,
    requested_walltime_seconds as time_limit_seconds,
    'start_without_end' as code,
    cores * requested_walltime_seconds / 3600 as core_hours_at_stake,
    {{ SOURCE }}
from unended
