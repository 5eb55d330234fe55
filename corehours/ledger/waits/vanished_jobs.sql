-- One row per job that is pending in `jobs`, and that the latest of the `parsed` sacct exports no longer lists so.
-- sacct lists a pending job in every later window, unless it is on hold or Slurm has lost it.
with pending as (
    select coalesce(named_cluster, cluster) as cluster, coalesce(job_id, job_id_raw) as job_id, submitted_at, source_id
    from parsed
    left join scheduler_names on slurm_cluster = scheduler_name
    where started_at is null and ended_at is null and not is_step and (eligible_at is not null or not lists_eligible)
)

select cluster, split_part(job_id, '_', 1) as job_id, submitted_at, max(export_end) as listed_until
from pending
semi join (from jobs where started_at is null and ended_at is null) using (cluster, submitted_at)
inner join export_ends using (source_id)
group by all
having max(export_end) < max(last_export_end)
order by all
