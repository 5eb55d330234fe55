-- One row per accounting record in `records`, as a run or a sub-task, with the GPUs and memory of its `requests`.
-- `parsed` is quicker to search, and its records of other months can only cause a needless look for copies.
set variable may_repeat = (
    select count(*) > count(distinct hash(job_number, task_number, pe_taskid, coalesce(started_at, ended_at))) from parsed
);

select
    month,
    cluster,
    case when pe_taskid is null then 'run' else 'subtask' end as role,
    (job_number, task_number, pe_taskid, submitted_at, started_at, ended_at, hostname) as run_key,
    job_number || coalesce('.' || task_number, '') as job_id,
    user_name,
    unix_group,
    project,
    department,
    account,
    queue,
    job_class as qos,
    arid::varchar as reservation,
    submitted_at,
    started_at,
    ended_at,
    time_limit_seconds,
    case when started_at is null then 0 else nullif(slots, 0) end as cores,
    submitted_at as waiting_since,
    case when started_at is null and failed in (24, 25) then 0 end as tasks, -- it went back into the queue
    nullif(slots, 0) as requested_cores,
    requested_gpus,
    requested_gpu_type,
    case when started_at is not null then requested_gpus end as gpus,
    case when started_at is not null then requested_gpu_type end as gpu_type,
    case when started_at is not null then requested_typed_gpus end as typed_gpus,
    case when started_at is not null then requested_gib end as memory_gib,
    case when maxrss_bytes > 0 then maxrss_bytes when maxvmem_bytes > 0 then maxvmem_bytes end / 1024 ** 3
        as peak_memory_gib,
    -- A record names one host, however many a parallel job had.
    case when started_at is not null and slots = 1 then 1 end as nodes,
    case when nodes = 1 then hostname end as hosts,
    cpu_seconds,
    case when failed <> 0 then 'failed ' || failed when exit_status <> 0 then 'exit ' || exit_status else 'done' end
        as state,
    failed <> 0 or exit_status <> 0 as is_failed,
    case when started_at is not null and role = 'run' then doubt end as code,
    {{ SOURCE }}
from records
left join requests using (cluster, category, slots)
