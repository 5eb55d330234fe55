-- One row per run in `runs`, with the CPU time of its `subtasks`, and all else that `job_kinds` don't say of it.
create view job_kinds as
select run_kind, {{ of_kinds | join(", ") }} from (select * replace (nullif(month, 'undated') as month) from run_kinds);

-- Sub-tasks have records of their own, which only their times tie to one run of the job.
with subtask_totals as (
    select runs.run_kind, runs.run_id, exact_sum(subtasks.cpu_seconds) as subtask_seconds
    from runs
    inner join subtasks
        on runs.cluster = subtasks.cluster and runs.job_id = subtasks.job_id
        and subtasks.started_at between runs.started_at and runs.ended_at
    where subtasks.role = 'subtask'
    group by all
),

complete as (
    select * replace (coalesce(cpu_seconds + subtask_seconds, cpu_seconds, subtask_seconds) as cpu_seconds)
    from runs
    left join subtask_totals using (run_kind, run_id)
)

select run_kind, {{ own | join(", ") }} from complete
