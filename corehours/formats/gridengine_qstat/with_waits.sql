-- Adds an estimate of the time for which jobs waited.

-- Tasks that could start: those on hold, in error or finished could not.
with pending as (
    select
        month, cluster, job_number, snapshot_at, previous_at, next_at,
        sum(task_count)::bigint as tasks,
        arg_min(listed, (source_segment, source_line)) as job
    from (
        select distinct on (cluster, job_number, tasks, snapshot_at) *
        from records
        where queue is null and snapshot_at >= getvariable('earliest') and not regexp_matches(state, '[hEdz]')
        order by source_segment, source_line
    ) as listed
    inner join times using (cluster, snapshot_at)
    group by all
),

-- Snapshots in a row that show as many of a job's tasks waiting.
stretches as (
    select
        month, cluster, job_number, tasks,
        min(snapshot_at) as first_at, arg_min_null(previous_at, snapshot_at) as before_at,
        max(snapshot_at) as last_at, arg_max_null(next_at, snapshot_at) as after_at,
        arg_min(follows_another, snapshot_at) as follows_another,
        arg_max(is_followed, snapshot_at) as is_followed,
        arg_min(job, snapshot_at) as job
    from (
        select *, count(*) filter (not (follows_another and tasks = tasks_before)) over of_job as stretch
        from (
            select
                *,
                coalesce(lag(snapshot_at) over of_job = previous_at, false) as follows_another,
                coalesce(lead(snapshot_at) over of_job = next_at, false) as is_followed,
                lag(tasks) over of_job as tasks_before
            from pending
            window of_job as (partition by month, cluster, job_number order by snapshot_at)
        )
        window of_job as (partition by month, cluster, job_number order by snapshot_at)
    )
    group by month, cluster, job_number, tasks, stretch
),

-- A change is put midway between two snapshots, unless a submission or a start tells when it was.
waited as (
    select
        stretches.*,
        case
            when follows_another then plus_seconds(first_at, -seconds_between(before_at, first_at) / 2)
            when job.submitted_at > before_at or before_at is null then least(job.submitted_at, first_at)
            else plus_seconds(first_at, -half_interval(before_at, first_at))
        end as since,
        case
            when is_followed then plus_seconds(last_at, seconds_between(last_at, after_at) / 2)
            when start.at between last_at and after_at then start.at
            when after_at is null then last_at
            else plus_seconds(last_at, half_interval(last_at, after_at))
        end as until
    from stretches
    left join (
        select cluster, job_number, snapshot_at as after_at, max(started_at) as "at"
        from recent
        where job_number in (select job_number from stretches)
        group by all
    ) as start using (cluster, job_number, after_at)
),

-- A month has the time that leads up to each of its own snapshots.
waits as (
    select
        'wait' as role,
        month,
        cluster,
        job_number::varchar as job_id,
        greatest(since, told_until) as held_from,
        until as held_to,
        case when job.tasks is not null then tasks end as tasks,
        job.user_name,
        job.project,
        job.department,
        job.job_class as qos,
        job.slots::double as requested_cores,
        gpus_asked(job.hard_requests, gpu_resource, gpus_per, job.slots) as requested_gpus,
        case when requested_gpus > 0 then model_asked(job.hard_requests, gpu_type_resource) end as requested_gpu_type,
        true as is_estimate,
        job.source_id,
        job.source_file,
        job.source_line,
        job.source_segment
    from waited
    inner join consumables using (cluster)
    left join (select month, cluster, max(snapshot_at) as told_until from times where snapshot_at < month_from group by all)
        using (month, cluster)
    where held_from < held_to
)

from spans union all by name from waits
