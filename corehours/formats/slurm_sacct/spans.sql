-- One row per job record in `spanned`, as a run, with the array tasks that it stands for from `unstarted_tasks`.
select
    month,
    cluster,
    run_key,
    job_id,
    coalesce(user_name, uid::varchar) as user_name,
    account,
    unix_group,
    "partition" as queue,
    qos,
    reservation,
    wckey as project,
    case when is_undated is null and not is_resized then submitted_at end as submitted_at,
    case when not is_resized then eligible_at end as eligible_at,
    case when not is_resized and is_later_slice is not true then
        coalesce(spanned.eligible_at, case when not lists_eligible and is_undated is null then spanned.submitted_at end)
    end as waiting_since,
    tasks,
    coalesce(nullif(req_cpus, 0), nullif(cpus, 0)) as requested_cores,
    req_gpus as requested_gpus,
    case when req_typed_gpus is not null then array_to_string(regexp_extract_all(req_typed_gpus, '([^,=]+)=', 1), '+') end
        as requested_gpu_type,
    time_limit_seconds,
    held_from as started_at,
    ended_at,
    held_to,
    greatest(ran_seconds - coalesce(seconds_between(spanned.started_at, held_from), 0), 0) as wall_seconds,
    case when held_from is null then 0 else cpus end as cores,
    case when held_from is not null then gpus end as gpus,
    case when held_from is not null then nodes end as nodes,
    case when held_from is not null then typed_gpus end as typed_gpus,
    case when held_from is not null then node_list end as hosts,
    case when held_from is not null then coalesce(nullif(alloc_mem_bytes, 0), nullif(req_mem_bytes, 0)) / 2 ** 30 end
        as memory_gib,
    case when held_from is not null then billing end as billing_units,
    energy_joules,
    peak_memory_bytes / 2 ** 30 as peak_memory_gib,
    total_cpu_seconds as cpu_seconds,
    state,
    case when ended_at is not null and state <> 'RESIZING' then state <> 'COMPLETED' end as is_failed,
    ran_seconds < seconds_between(spanned.started_at, held_to) as is_uneven,
    (is_resized and (is_uneven or (submit_slack_seconds > 0 and exact_submit is null)))
        or coalesce(has_overlapping_slices, false)
        -- Slurm may have lost a job that is listed as running long past its limit.
        or coalesce(ended_at is null and time_limit_seconds > 0 and wall_seconds > time_limit_seconds + 3600, false)
        as is_estimate,
    case when state = 'REVOKED' then 'run on another cluster of the federation' end as left_out,
    case
        when may_be_step then 'job_or_step'
        when has_rival then 'rival_copies'
        when is_shifted then 'zones_differ'
        -- It still counts as listed. The warning needs both 3 hours and a tenth of the limit.
        when time_limit_seconds > 0 and elapsed_seconds - time_limit_seconds > greatest(3 * 3600, time_limit_seconds / 10)
            then 'far_past_limit'
        when tasks > 0 and is_cut_off(job_id) then 'task_list_cut'
    end as code,
    case when code = 'far_past_limit' then cpus * (elapsed_seconds - time_limit_seconds) / 3600 end as core_hours_at_stake,
    {{ SOURCE }}
from spanned
left join unstarted_tasks using (month, cluster, job_id, submitted_at)
