-- One row per run in `runs`, with the CPU time of its `subtasks`.
-- Sub-tasks have records of their own, which only their times tie to one run of the job.
with subtask_totals as (
    select runs.cluster, runs.run_id, exact_sum(subtasks.cpu_seconds) as subtask_seconds
    from runs
    inner join subtasks
        on runs.cluster = subtasks.cluster and runs.job_id = subtasks.job_id
        and subtasks.started_at between runs.started_at and runs.ended_at
    where subtasks.role = 'subtask'
    group by all
),

complete as (
    select
        * replace (
            coalesce(cpu_seconds + subtask_seconds, cpu_seconds, subtask_seconds) as cpu_seconds,
            case when filed_at is not null then month end as month
        )
    from runs
    left join subtask_totals using (cluster, run_id)
)

select {{ columns | join(", ") }} from complete
