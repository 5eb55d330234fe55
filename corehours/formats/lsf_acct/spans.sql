-- One row per JOB_FINISH record in `records`, as a run, with the GPUs and memory of its `requests`.
-- runs/spans/each_run_once.sql reads this as `staged`.
-- `parsed` is quicker to search, and its records of other months can only cause a needless look for copies.
set variable may_repeat = (
    select count(*) > count(distinct hash(job_id, greatest(idx, 0), coalesce(started_at, ended_at))) from parsed
);

create macro times_reserved(per, tasks, hosts) as case per when 'job' then 1 when 'host' then hosts else tasks end;

-- From `GPU_MODELS=""A40-46068{0[0,1]1[0]}""`: each model without its memory, and its devices on each host.
create macro models_in(later_fields) as [
    {
        model: lower(regexp_extract(entry, '^(.*?)(-\d+)?\{', 1)),
        gpus: len(flatten([split(devices, ',') for devices in regexp_extract_all(entry, '\[([^\]]*)\]', 1)]))
    }
    for entry in regexp_extract_all(regexp_extract(later_fields, 'GPU_MODELS=""([^"]*)', 1), '[^{};,= ]+\{[^}]*\}')
];

-- From `EFFECTIVE_GPU_REQ:num=2:mode=shared:j_exclusive=no`: whether other jobs could be given the same GPUs.
create macro gpu_request(later_fields) as regexp_extract(later_fields, 'EFFECTIVE_GPU_REQ:([^,"]*)', 1);
create macro lets_others_in(request) as contains(request, 'mode=shared') and not contains(request, 'j_exclusive=yes');

-- In slots, which may be threads.
create table exclusive_hosts as
select
    cluster, hosts as host_list, sized_from, sized_before, is_size_unsure,
    least_cores * coalesce(threads_per_core, 1) as slots_of_hosts
from host_sizes
left join threaded using (cluster);

with counted as (
    select
        records.*,
        requests.* exclude (cluster, request),
        case when started_at is not null then coalesce(nullif(slots, 0), num_processors) end as held_tasks,
        -- With LSB_ENABLE_HPC_ALLOCATION the host list counts tasks, and a task may hold many slots.
        case when started_at is null then 0 else greatest(coalesce(nullif(allocated_slots, 0), held_tasks), slots_of_hosts) end
            as cores,
        started_at is not null and is_exclusive(options) and coalesce(allocated_slots <= slots, true) as needs_host_size,
        needs_host_size and slots_of_hosts is null as lacks_host_size,
        coalesce(is_size_unsure and (needs_host_size or slots_of_hosts > allocated_slots), false) as has_unsure_size,
        nullif(hosts, 0) as nodes,
        started_at is not null and greatest(slots, allocated_slots) = 0 as has_no_hosts,
        last_resize_at > started_at as is_resized,
        case when started_at is not null and contains(later_fields, 'GPU_MODELS=') then models_in(later_fields) end as models
    from records
    left join requests on records.cluster = requests.cluster and coalesce(effective_res_req, res_req) = request
    left join exclusive_hosts on records.cluster = exclusive_hosts.cluster
        and case when is_exclusive(options) then host_names end = host_list
        and started_at >= sized_from and started_at < sized_before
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
    -- A rerun keeps the time of the first submission.
    greatest(coalesce(eligible_at, submitted_at), case when requeued_at <= coalesce(started_at, ended_at) then requeued_at end)
        as waiting_since,
    nullif(job_elements, 1) as tasks,
    coalesce(nullif(num_processors, 0), held_tasks) as requested_cores,
    case when started_at is not null
        then coalesce(each_gpus * times_reserved(gpus_per, held_tasks, nodes), list_sum([each.gpus for each in models]))
    end as gpus,
    -- A job that never started would have had one host at least.
    case when started_at is null then each_gpus * times_reserved(gpus_per, num_processors, 1) else gpus end as requested_gpus,
    case when requested_gpus > 0 then gpu_model end as requested_gpu_type,
    case when gpus > 0 and coalesce(len(models) < 2, true) then coalesce(models[1].model, gpu_model) end as gpu_type,
    case when len(models) > 1 then array_to_string([each.model || '=' || each.gpus for each in models], ',') end as typed_gpus,
    case when started_at is not null then each_memory_gib * times_reserved(memory_per, held_tasks, nodes) end as memory_gib,
    case when max_rmem_kb > 0 then max_rmem_kb / 1024 ** 2 end as peak_memory_gib,
    coalesce(utime_seconds + stime_seconds, utime_seconds, stime_seconds) as cpu_seconds,
    case j_status when 64 then 'DONE' when 32 then 'EXIT' else j_status::varchar end as state,
    j_status <> 64 as is_failed,
    has_no_hosts or is_resized or lacks_host_size or has_unsure_size as is_estimate,
    case when dst_cluster is not null then 'forwarded to another cluster' end as left_out,
    case
        when left_out is not null then null
        when is_resized then 'job_resized'
        when has_no_hosts then 'job_without_host'
        when lacks_host_size then 'host_size_unknown'
        when has_gpus and gpus is null and started_at is not null then 'gpus_unknown'
        when gpus > 0 and not is_exclusive(options) and (asks_shared_gpus or lets_others_in(gpu_request(later_fields)))
            then 'gpus_shared'
    end as code,
    case when is_resized or has_no_hosts then cores * (run_seconds / 3600) end as core_hours_at_stake,
    {{ SOURCE }}
from counted
