-- One row per wait, queue that it was for, and month that it reaches, from `jobs` and from the snapshots in `windowed`.
-- One that never led to a start has `unstarted_at` in the month in which it is counted.
create view of_jobs with (defer_binding) as
select
    jobs.* exclude (month),
    log_windows.month,
    omits_deleted_jobs,
    case when reservation is null then greatest(waiting_since, told_from) end as since,
    least(coalesce(waiting_until, started_at, ended_at, least(listed_until, records_end)), told_to) as until,
    case when started_at is null and lies_in(coalesce(ended_at, submitted_at), told_from, told_to)
        then coalesce(ended_at, submitted_at)
    end as unstarted_at,
    -- An array's own limit holds its other tasks back.
    case when tasks is not null then least(tasks, nullif(try_cast(regexp_extract(job_id, '%(\d+)', 1) as bigint), 0)) else 1 end
        as waiting_tasks,
    case when eligible_at is null then true when hides_array_limits then tasks is not null or is_array_task(job_id) else false end
        as is_upper_bound
from jobs
inner join log_windows using (cluster, format)
left join vanished on jobs.cluster = vanished.vanished_cluster and submitted_at = vanished_submit
    and case when started_at is null then pending_name(job_id) end = vanished_job
where left_out is null and least(waiting_since, case when started_at is null then submitted_at end, coalesce(started_at, ended_at)) < told_to
    and coalesce(waiting_until, started_at, ended_at, told_to) >= told_from;

-- A log lacks the jobs that were deleted while they waited, or have not ended yet. For those, snapshots count even so.
set variable has_snapshots = (select count(*) > 0 from spans);
create table logged_jobs as
select distinct month, cluster, split_part(job_id, '.', 1) as job_id, true as is_logged
from of_jobs
where getvariable('has_snapshots') and format = 'gridengine_acct';

-- The few lists such as `short,long`, with a row for each queue in them.
create table queue_lists as
select queue, unnest(names) as one_queue, generate_subscripts(names, 1) as place, len(names) as queues
from (select queue, split(queue, ',') as names from (select distinct queue from jobs) where contains(queue, ','));

with everything as (
    select * replace (case when waiting_since is not null then since end as since), false as is_estimate from of_jobs
    union all by name
    select
        * exclude (job_size),
        greatest(held_from, if(is_logged, counted_from, window_from), member_from) as since,
        least(held_to, window_to, member_to) as until,
        coalesce(tasks, 1) as waiting_tasks,
        tasks is not null as is_upper_bound -- qstat does not show an array's limit
    from windowed
    left join logged_jobs using (month, cluster, job_id)
),

sized as (
    select *, case when started_at is not null and cores > 0 then cores else requested_cores end as awaited_cores from everything
)

select
    month, cluster, group_name, user_name, qos, account, project,
    coalesce(one_queue, queue) as queue,
    split_part(requested_gpu_type, '+', 1) as gpu_type,
    job_size(awaited_cores) as job_size,
    case when since <= until then since end as since,
    until,
    awaited_cores * waiting_tasks / coalesce(queues, 1) as cores,
    requested_gpus * waiting_tasks / coalesce(queues, 1) as gpus,
    unstarted_at,
    case when place > 1 then 0 else coalesce(tasks, 1) end as tasks, -- a job is counted in its first queue
    is_upper_bound,
    coalesce(omits_deleted_jobs, false) as is_without_deleted_jobs,
    is_estimate
from sized
left join queue_lists using (queue)
where (since <= until or unstarted_at is not null) and tasks is distinct from 0
