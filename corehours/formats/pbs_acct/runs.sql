-- What a job's other records say of one of its runs. Few jobs have any, so these tables are small.
create view ended as from records where not is_detail;

create table events as
select distinct
    month,
    cluster,
    job_id,
    record_type,
    logged_at,
    -- A server that is set to release only some resources names them.
    coalesce(contains(other_fields['resources_released'], 'ncpus='), true) as releases_cores
from records
where record_type in ('z', 'r', 'T', 'e');

-- Stamps are compared only with stamps, so a wrong time zone does not move an event out of its run.
create table eventful_runs as
with stamped as (
    select month, cluster, job_id, started_at, ended_at, max(logged_at) as last_at
    from ended
    semi join events using (month, cluster, job_id)
    group by all
)
select
    month,
    cluster,
    job_id,
    started_at,
    ended_at,
    count(*) filter (record_type = 'z') as suspensions,
    count(*) filter (record_type = 'r') as resumptions,
    bool_and(releases_cores) as releases_cores,
    sum(seconds_between(logged_at, last_at) * case record_type when 'z' then 1 when 'r' then -1 end) as paused_seconds,
    bool_or(record_type = 'T') as is_restarted,
    bool_or(record_type = 'e') as has_released_nodes
from stamped
inner join events using (month, cluster, job_id)
where seconds_between(logged_at, last_at) between 0 and seconds_between(started_at, ended_at) + 1
group by all;

create table assignments as
select month, cluster, job_id, started_at, max(cores) as assigned_cores, max(gpus) as assigned_gpus, max(memory_bytes) as assigned_bytes
from records
where record_type = 'S' and has_whole_nodes
group by all;

-- The runs of a job that were logged before a later attempt, or before a record with no hosts.
create table earlier_runs as
with later as (
    select distinct month, cluster, job_id, started_at, ended_at
    from ended
    where coalesce(run_count, start_count) > 1 or coalesce(exec_host, exec_vnode) is null
),

logged as (
    select distinct month, cluster, job_id, started_at as earlier_start, ended_at as earlier_end
    from ended
    semi join later using (month, cluster, job_id)
    where coalesce(exec_host, exec_vnode) is not null
)

select
    later.*,
    sum(seconds_between(earlier_start, earlier_end)) as earlier_seconds,
    max(earlier_end) as requeued_at,
    bool_or(earlier_start = started_at) as repeats_a_start
from later
inner join logged using (month, cluster, job_id)
where earlier_end < ended_at
group by all;

select * replace (
    -- A job deleted while it waits for its rerun keeps the start of a run that may have a record of its own.
    -- So does one whose launch failed.
    case
        when coalesce(exec_host, exec_vnode) is not null then started_at
        when exit_status < 0 and session = 0 and coalesce(used_walltime_seconds, 0) = 0 then null
        when repeats_a_start is not true then started_at
    end as started_at,
    case when used_walltime_seconds >= 0 then used_walltime_seconds end as used_walltime_seconds,
    greatest(cores, assigned_cores) as cores,
    greatest(gpus, assigned_gpus) as gpus,
    greatest(memory_bytes, assigned_bytes) as memory_bytes
),
    coalesce(case when requested_select is not null then requested_ncpus end, ended.cores) as requested_cores,
    coalesce(requested_ngpus, ended.gpus) as requested_gpus
from ended
left join eventful_runs using (month, cluster, job_id, started_at, ended_at)
left join earlier_runs using (month, cluster, job_id, started_at, ended_at)
left join assignments using (month, cluster, job_id, started_at)
