-- One row per job in `records`, with all its runs as one. Parts of a parallel job take their times from `parsed`.
-- Each `queue` statement of a parallel job is a job of its own, and all run together, but only the first is timed.
create view parallel_parts as
select *, split_part(global_job_id, '#', 1) as schedd from records where job_universe in (8, 11);

create table borrowed_times as
select later.month, later.cluster, later.global_job_id, arg_max(first_part, first_part.remote_wall_clock_seconds) as first_part
from parallel_parts as later
inner join (
    select
        cluster, split_part(global_job_id, '#', 1) as schedd, cluster_id, submitted_at, started_at, last_started_at,
        num_job_starts, remote_wall_clock_seconds, last_remote_wall_clock_seconds
    from parsed -- it may have been queued in the month before
    where proc_id = 0 and job_universe in (8, 11)
) as first_part using (cluster, schedd, cluster_id)
where later.proc_id > 0 and coalesce(later.remote_wall_clock_seconds, 0) = 0
    and abs(seconds_between(first_part.submitted_at, later.submitted_at)) < 3600 -- numbers are reused
group by all;

with completed as (
    select * replace (
        coalesce(first_part.started_at, started_at) as started_at,
        coalesce(first_part.last_started_at, last_started_at) as last_started_at,
        coalesce(first_part.num_job_starts, num_job_starts) as num_job_starts,
        coalesce(first_part.remote_wall_clock_seconds, remote_wall_clock_seconds)
            as remote_wall_clock_seconds,
        coalesce(first_part.last_remote_wall_clock_seconds, last_remote_wall_clock_seconds)
            as last_remote_wall_clock_seconds,
    )
    from records
    left join borrowed_times using (month, cluster, global_job_id)
),

-- AccountingGroup is what HTCondor charges. A transform or an edit may change it and leave AcctGroup as submitted.
owned as (
    select
        *,
        coalesce(acct_group_user, owner, split_part(owner_and_domain, '@', 1)) as named_user,
        case when contains(named_user, '@') then accounting_group else split_part(accounting_group, '@', 1) end as charged,
        case
            when charged in (acct_group, acct_group_user) then null
            when ends_with(charged, '.' || named_user) then named_user
            else nullif(regexp_extract(charged, '\.([^.]*)$', 1), '')
        end as charged_user
    from completed
),

measured as (
    select
        *,
        started_at is not null or coalesce(remote_wall_clock_seconds <> 0, false) as has_run,
        coalesce(num_job_starts > 1 or last_started_at > started_at, false) as is_rerun,
        started_at is not null and remote_wall_clock_seconds is null as lacks_wall_time,
        coalesce(
            remote_wall_clock_seconds,
            last_remote_wall_clock_seconds,
            greatest(seconds_between(coalesce(last_started_at, started_at), ended_at), 0)
        ) as wall_seconds,
        -- The slot's own size comes before the request, which may be smaller or an expression.
        coalesce(
            case when cpus_provisioned > 0 then cpus_provisioned end,
            case when machine_attr_cpus > 0 then machine_attr_cpus end,
            case when glidein_cpus > 0 then glidein_cpus end,
            case when request_cpus > 0 then request_cpus end
        ) as slot_cores,
        coalesce(job_universe in (8, 11), false) as is_parallel,
        case when is_parallel then greatest(max_hosts, 1) else 1 end as slots,
        coalesce(cluster_id || '.' || proc_id, global_job_id) as job_id,
        case
            when job_universe = 7 then 'scheduler universe: ran on the submit machine'
            when job_universe = 12 then 'local universe: ran on the submit machine'
            when routed_to_job_id is not null then 'routed: another job did the work'
        end as left_out
    from owned
),

-- An absurd wall time is rejected later, and must not overflow an instant before then.
bounded as (
    select
        *,
        least(greatest(wall_seconds, 0), 1e9) as held_seconds,
        case when last_remote_wall_clock_seconds between 0 and 1e9 then last_remote_wall_clock_seconds end
            as last_seconds
    from measured
),

-- A job may be removed long after its last run ended. Only the sum of the earlier runs is known, not their times.
placed as (
    select
        *,
        least(ended_at, case
            when is_rerun then plus_seconds(last_started_at, last_seconds)
            else plus_seconds(started_at, held_seconds)
        end) as held_to
    from bounded
)

select
    month,
    cluster,
    global_job_id as run_key,
    job_id,
    coalesce(charged_user, named_user) as user_name,
    lower(case
        when accounting_group is null or charged = acct_group then acct_group
        when charged = acct_group_user then null
        when charged_user is null then charged
        else left(charged, -length(charged_user) - 1)
    end) as account,
    project_name as project,
    vo_name as user_group,
    submitted_at,
    submitted_at as waiting_since,
    -- The runs are put end to end before `held_to`, so all the time before them was spent in the queue.
    case when is_rerun and plus_seconds(held_to, -held_seconds) > placed.started_at then plus_seconds(held_to, -held_seconds) end
        as waiting_until,
    coalesce(case when request_cpus > 0 then request_cpus end, slot_cores) * slots as requested_cores,
    coalesce(request_gpus, gpus_provisioned) * slots as requested_gpus,
    case when has_run then coalesce(started_at, plus_seconds(held_to, -held_seconds)) end as started_at,
    ended_at,
    case when has_run then plus_seconds(held_to, -held_seconds) end as held_from,
    held_to,
    wall_seconds,
    case when has_run then coalesce(slot_cores, 1) * slots else 0 end as cores,
    case when has_run then coalesce(gpus_provisioned, len(string_split(assigned_gpus, ',')), request_gpus) * slots end
        as gpus,
    case when gpus > 0 then lower(coalesce(gpu_device_name, cuda_device_name)) end as gpu_type,
    case when has_run and not is_parallel then 1 end as nodes,
    case when nodes = 1 then split_part(last_remote_host, '@', -1) end as hosts,
    case when has_run then coalesce(nullif(memory_provisioned_mib, 0), nullif(request_memory_mib, 0)) * slots / 1024 end
        as memory_gib,
    -- A parallel job's record has the peak of only one of its slots.
    case when slots = 1 then coalesce(nullif(resident_set_size_kib, 0) / 1024, nullif(memory_usage_mib, 0)) / 1024 end
        as peak_memory_gib,
    least(nullif(allowed_job_seconds, 0), nullif(allowed_execute_seconds, 0)) as time_limit_seconds,
    coalesce(
        cumulative_remote_user_cpu_seconds + coalesce(cumulative_remote_sys_cpu_seconds, 0),
        remote_user_cpu_seconds + coalesce(remote_sys_cpu_seconds, 0)
    ) as cpu_seconds,
    case when job_status = 3 then 'removed' else 'completed' end as state,
    case when job_status = 3 or is_exit_by_signal then true else exit_code <> 0 end as is_failed,
    is_rerun as is_uneven,
    has_run and (lacks_wall_time or slot_cores is null or is_parallel and max_hosts is null) as is_estimate,
    left_out,
    case
        -- Any user can set RoutedToJobId. The router marks the jobs that it takes, and copies no host back to them.
        when starts_with(left_out, 'routed') and wall_seconds > 0
            and (last_remote_host is not null or managed is null and cpus_provisioned > 0) then 'routed_yet_ran'
        when left_out is not null then null
        when is_parallel and proc_id > 0 and first_part is null and coalesce(wall_seconds, 0) = 0
            then 'first_part_missing'
        when not has_run then null
        when lacks_wall_time then 'wall_time_missing'
        when slot_cores is null then 'cores_missing'
        when is_parallel and max_hosts is null then 'hosts_missing'
        when wall_seconds > seconds_between(placed.started_at, ended_at) + 3600 then 'wall_time_excess'
        when wall_seconds = 0 and seconds_between(last_started_at, completed_at) > 3600 and job_status = 4
            then 'wall_time_zero'
    end as code,
    case
        when code in ('wall_time_missing', 'wall_time_excess', 'routed_yet_ran') then cores * wall_seconds / 3600
        when code = 'wall_time_zero' then cores * seconds_between(last_started_at, completed_at) / 3600
    end as core_hours_at_stake,
    {{ SOURCE }}
from placed
