with runs as not materialized (
    from grouped
    where role = 'run' and case
        when month_start() is null then filed_at is null else filed_at >= month_start() and filed_at < month_end()
    end
),

-- Sub-tasks have records of their own, which only their times tie to one run of the job.
sub_tasks as (
    select runs.cluster, runs.run_id, exact_sum(parts.cpu_seconds) as cpu_seconds
    from runs
    inner join parts
        on runs.cluster = parts.cluster and runs.job_id = parts.job_id
        and parts.started_at between runs.started_at and runs.ended_at
    where parts.role = 'part'
    group by all
),

spelled as (
    select
        runs.* replace (
            coalesce(runs.cpu_seconds + sub_tasks.cpu_seconds, runs.cpu_seconds, sub_tasks.cpu_seconds) as cpu_seconds
        ),
        coalesce(member_of, own_group) as spelling
    from runs
    left join sub_tasks using (cluster, run_id)
    left join memberships using (cluster, user_name)
    where member_from is null or coalesce(filed_at >= member_from and filed_at < member_to, true)
)

select
    case when month_start() is not null then getvariable('month') end as month,
    cluster,
    job_id,
    user_name,
    coalesce(alias_of, spelling) as group_name,
    queue,
    run_id,
    submitted_at,
    started_at,
    ended_at,
    cores,
    gpus,
    nodes,
    wall_seconds,
    cpu_seconds,
    state,
    left_out,
    is_failed,
    format,
    source_id,
    source_file,
    source_line,
    source_segment
from spelled
left join aliases using (spelling)
