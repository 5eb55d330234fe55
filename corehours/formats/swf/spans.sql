-- One row per job, or piece of one, in `records`, as a run or a sub-task.
-- A checkpointed job may have both pieces and a summary line. The summary counts, unless it has no hours.
with summed_up as (
    select distinct cluster, job_number, submitted_at, true as has_summary
    from records
    semi join (from records where is_piece) using (cluster, job_number, submitted_at)
    where not is_piece and run_seconds > 0 and processors > 0
)

select
    month,
    cluster,
    (job_number, submitted_at, case when is_piece then (started_at, ended_at, status) end) as run_key,
    case when is_piece and has_summary then 'subtask' else 'run' end as role,
    case when is_piece and has_summary then 'a piece of a job whose summary is counted' end as left_out,
    job_number::varchar as job_id,
    user_number::varchar as user_name,
    group_number::varchar as unix_group,
    queue_number::varchar as queue,
    -- Without a wait, the one time in the record is taken as the start; a wait of zero would be invented.
    case when wait_seconds is not null or started_at is null then submitted_at end as submitted_at,
    case when wait_seconds is not null then submitted_at end as waiting_since,
    coalesce(nullif(requested_processors, 0), processors) as requested_cores,
    started_at,
    ended_at,
    case when started_at is null then 0 else coalesce(processors, 0) end as cores,
    case when role = 'run' then average_cpu_seconds * processors end as cpu_seconds,
    case when started_at is not null then nullif(requested_memory_kb * processors, 0) / 1024 ** 2 end as memory_gib,
    nullif(used_memory_kb * processors, 0) / 1024 ** 2 as peak_memory_gib,
    requested_seconds as time_limit_seconds,
    ['failed', 'completed', 'continued', 'completed', 'failed', 'cancelled'][status + 1] as state,
    case when status in (0, 4, 5) then true when status in (1, 3) then false end as is_failed,
    case when run_seconds > 0 and coalesce(processors, 0) = 0 then 'processors_missing' end as code,
    {{ SOURCE }}
from records left join summed_up using (cluster, job_number, submitted_at)
