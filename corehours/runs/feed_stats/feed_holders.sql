-- One row per job log, day (in UTC) and queue, and one per day and user: the runs in `held_bundles` that ended then.
-- They tell an extract that holds only some queues or users.
select
    month,
    cluster,
    grouping(queue) = 0 as is_of_queue,
    queue,
    user_hash,
    round(coalesce(exact_sum(core_seconds), 0)) as seconds,
    epoch(min(first_at)) as first_at,
    epoch(max(last_at)) as last_at,
    epoch(case when getvariable('has_only_ended_jobs') then max(last_at) else max(last_submitted_at) end) as submitted_at,
    coalesce(sum(duplicates), 0) > 0 as is_repeated
from held_bundles
where getvariable('needs_holders') and role = 'run' and last_day is not null and not is_running
group by grouping sets ((month, cluster, last_day, queue), (month, cluster, last_day, user_hash))
