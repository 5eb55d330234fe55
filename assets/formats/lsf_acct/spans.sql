create macro times_reserved(per, tasks, hosts) as case per when 'job' then 1 when 'host' then hosts else tasks end;

with counted as (
    select
        records.*,
        requests.* exclude (cluster, request),
        case when started_at is not null then coalesce(nullif(slots, 0), num_processors) end as tasks,
        -- With LSB_ENABLE_HPC_ALLOCATION the host list counts tasks, and a task may hold many slots.
        case when started_at is null then 0 else coalesce(nullif(allocated_slots, 0), tasks) end as cores,
        nullif(hosts, 0) as nodes,
        started_at is not null and greatest(slots, allocated_slots) = 0 as has_no_hosts,
        last_resize_at > started_at as is_resized
    from records
    -- Only a job that started reserved anything.
    left join requests
        on records.cluster = requests.cluster
        and case when started_at is not null then coalesce(effective_res_req, res_req) end = request
)

select
    month,
    cluster,
    (job_id, idx, submitted_at, started_at, ended_at, index_ranges) as run_key,
    case when idx > 0 then job_id || '[' || idx || ']' else job_id::varchar end as job_id,
    user_name,
    project_name as project,
    user_group,
    queue,
    sla as qos,
    coalesce(rsv_id_long, rsv_id) as reservation,
    submitted_at,
    case when ineligible_pend_seconds between 0 and wait_seconds then plus_seconds(submitted_at, ineligible_pend_seconds) end
        as eligible_at,
    started_at,
    ended_at,
    run_limit_seconds as time_limit_seconds,
    cores,
    nodes,
    host_names as hosts,
    each_gpus * times_reserved(gpus_per, tasks, nodes) as gpus,
    case when gpus > 0 then gpu_model end as gpu_type,
    each_memory_gib * times_reserved(memory_per, tasks, nodes) as memory_gib,
    case when max_rmem_kb > 0 then max_rmem_kb / 1024 ** 2 end as peak_memory_gib,
    coalesce(utime_seconds + stime_seconds, utime_seconds, stime_seconds) as cpu_seconds,
    case j_status when 64 then 'DONE' when 32 then 'EXIT' else j_status::varchar end as state,
    j_status <> 64 as is_failed,
    has_no_hosts or is_resized as is_estimate,
    case when dst_cluster is not null then 'forwarded to another cluster' end as left_out,
    case
        when left_out is not null then null
        when is_resized then 'job_resized'
        when has_no_hosts then 'job_without_host'
        when has_gpus and gpus is null then 'gpus_unknown'
    end as code,
    case when is_resized or has_no_hosts then cores * (run_seconds / 3600) end as core_hours_at_stake,
    source_id,
    source_file,
    source_line,
    source_segment
from counted
