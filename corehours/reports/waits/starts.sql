-- One row per run in `jobs`, on the day that it started, else on which it was given up, or submitted.
-- One with several types of GPU, or that waited for several queues, is counted under the first.
with timed as (
    select
        * exclude (month) replace (
            split_part(if(started_at is null, requested_gpu_type, gpu_type), '+', 1) as gpu_type,
            if(started_at is null, split_part(queue, ',', 1), queue) as queue,
            if(started_at is null, requested_cores, cores) as cores
        ),
        coalesce(started_at, ended_at, submitted_at) as placed_at
    from jobs
    where left_out is null and tasks is distinct from 0
)

select
    timed.*,
    by_utc_days.month,
    day,
    job_size(cores) as job_size,
    vanished_job is not null as has_vanished
from timed
inner join by_utc_days on utc_days_of(placed_at, placed_at) = utc_days
left join vanished_by_month on cluster = vanished_cluster and submitted_at = vanished_submit
    and case when started_at is null and ended_at is null then pending_name(job_id) end = vanished_job
where placed_at >= day_from and placed_at < day_to
