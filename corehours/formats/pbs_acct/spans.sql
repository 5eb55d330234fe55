-- One row per E or R record in `runs`, as a run, with the time for which it held cores and any doubt about that.
-- The count and the model, if it names one, of each chunk with GPUs.
create macro gpu_chunks(request, resource) as [
    {
        gpus: coalesce(try_cast(regexp_extract(chunk, '^(\d+):', 1) as double), 1)
            * regexp_extract(chunk, 'gpus?=([1-9]\d*)', 1)::double,
        model: regexp_extract(split_part(split_part(':' || chunk, ':' || lower(resource) || '=', 2), ':', 1), '^[\w.-]+$')
    }
    for chunk in split(lower(request), '+') if regexp_matches(chunk, 'gpus?=[1-9]')
];

with timed as (
    select
        *,
        seconds_between(started_at, ended_at) as elapsed_seconds,
        coalesce(exec_host, exec_vnode) is null and coalesce(used_walltime_seconds < elapsed_seconds - 60, true)
            as has_doubtful_end,
        coalesce(suspensions > 0 and releases_cores, false) as is_paused,
        case when started_at is not null then least(elapsed_seconds, case
            when has_doubtful_end then coalesce(used_walltime_seconds, nullif(greatest(requested_walltime_seconds, 0), 0))
            when not is_paused then null
            -- Records of a later month are out of sight here, but PBS Pro also stops the job's own clock.
            when suspensions <> resumptions or greatest(ended_at, logged_at) >= month_to
                then coalesce(used_walltime_seconds, greatest(elapsed_seconds - paused_seconds, 0))
            else greatest(elapsed_seconds - paused_seconds, 0)
        end) end as wall_seconds,
        -- A checkpoint carries the wall time used into the next attempt.
        used_walltime_seconds - elapsed_seconds - coalesce(earlier_seconds, 0) as hidden_seconds,
        case when gpus > 0 then gpu_chunks(requested_select, gpu_type_resource) end as chunks,
        list_distinct([each.model for each in chunks]) as models
    from runs
    inner join reader_settings using (cluster)
)

select
    month,
    cluster,
    (job_id, started_at, case when started_at is null then ended_at end) as run_key,
    job_id,
    user_name,
    unix_group,
    project,
    account,
    queue,
    other_fields['Resource_List.qos'] as qos,
    coalesce(
        other_fields['resvname'],
        other_fields['resvID'],
        nullif(regexp_extract(other_fields['Resource_List.advres'], '^[^!].*'), '') -- `!name` is any but that one
    ) as reservation,
    submitted_at,
    -- A job that waits for its rerun becomes eligible again after its start; or after a run that is out of sight here.
    case
        when coalesce(run_count, start_count) > 1 and requeued_at is null then null
        when eligible_at <= coalesce(started_at, ended_at) then eligible_at
    end as eligible_at,
    case
        when timed.eligible_at <= coalesce(started_at, ended_at) then greatest(timed.eligible_at, requeued_at)
        when started_at is not null then greatest(submitted_at, requeued_at)
    end as waiting_since,
    requested_cores,
    requested_gpus,
    started_at,
    ended_at,
    case when has_doubtful_end then plus_seconds(started_at, wall_seconds) end as held_to,
    wall_seconds,
    requested_walltime_seconds as time_limit_seconds,
    case when started_at is null then 0 else cores end as cores,
    case when started_at is not null then gpus end as gpus,
    case when started_at is not null then hosts end as nodes,
    case when started_at is not null then host_names end as hosts,
    case when timed.gpus > 0 and coalesce(len(models) < 2, true) then coalesce(
        nullif(models[1], ''), lower(other_fields['Resource_List.' || gpu_type_resource])
    ) end as requested_gpu_type,
    case when started_at is not null then requested_gpu_type end as gpu_type,
    case when started_at is not null and len(models) > 1 then array_to_string([
        model || '=' || list_sum([each.gpus for each in chunks if each.model = model]) for model in list_sort(models) if model <> ''
    ], ',') end as typed_gpus,
    case when started_at is not null then memory_bytes / 1024 ** 3 end as memory_gib,
    nullif(used_mem_bytes, 0) / 1024 ** 3 as peak_memory_gib,
    -- PBS Pro logs kWh. Torque logs joules, and 0 where nothing measures them.
    nullif(coalesce(
        try_cast(other_fields['resources_used.energy'] as double) * 3.6e6,
        try_cast(other_fields['resources_used.energy_used'] as double)
    ), 0) as energy_joules,
    case when started_at is not null or repeats_a_start is not true then used_cpu_seconds end as cpu_seconds,
    case when record_type = 'R' then 'requeued' else coalesce('exit ' || exit_status, 'ended') end as state,
    record_type = 'R' or exit_status <> 0 as is_failed,
    is_paused as is_uneven,
    started_at is not null and (has_doubtful_end or coalesce(has_released_nodes, false)) as is_estimate,
    case
        when started_at is null then null
        when has_doubtful_end then 'end_doubted'
        when hidden_seconds > 60 and (is_restarted or coalesce(run_count, start_count) > 1) then 'checkpoint_hours'
        when is_restarted and earlier_seconds is null then 'checkpoint_restart'
        when exec_vnode is null then null
        when suspensions is null and elapsed_seconds - used_walltime_seconds > 3600 then 'suspension_unlogged'
        when assigned_cores is null and contains(other_fields['Resource_List.place'], 'excl') then 'node_size_unknown'
    end as code,
    cores / 3600 * case code
        when 'end_doubted' then wall_seconds
        when 'checkpoint_hours' then hidden_seconds
        when 'suspension_unlogged' then elapsed_seconds - used_walltime_seconds
    end as core_hours_at_stake,
    {{ SOURCE }}
from timed
