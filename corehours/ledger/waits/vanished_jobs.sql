-- One row per job that is pending in `jobs`, and that a later sacct export should list so, and does not.
-- sacct lists a pending job in every later window, unless it is on hold or Slurm has lost it.

-- The few files that hold several exports, each below its header.
create table openings as
select source_id, source_line as first_line from parsed where opens_export qualify count(*) over (partition by source_id) > 1;

create table joined_exports as
select listed.source_id, first_line, max(source_line) as last_line, max(coalesce(ended_at, started_at, submitted_at)) as own_end
from (from parsed semi join openings using (source_id) where (select count(*) > 0 from openings)) as listed
asof join openings on listed.source_id = openings.source_id and source_line >= first_line
group by all;

with pending as (
    select coalesce(named_cluster, cluster) as cluster, job_id, job_id_raw, submitted_at, source_id, source_line
    from parsed
    left join scheduler_names on slurm_cluster = scheduler_name
    where started_at is null and ended_at is null and not is_step and (eligible_at is not null or not lists_eligible)
),

-- An export without JobID lists an array's task under its raw id.
listed as (
    select
        cluster,
        pending_name(coalesce(job_id, job_id_raw)) as job_id,
        submitted_at,
        max(coalesce(own_end, export_end)) over (partition by cluster, coalesce(job_id_raw, job_id), submitted_at) as listed_at
    from pending
    semi join (from jobs where started_at is null and ended_at is null) using (cluster, submitted_at)
    inner join export_ends using (source_id)
    left join joined_exports on pending.source_id = joined_exports.source_id and source_line between first_line and last_line
),

last_listed as (
    select cluster, job_id, submitted_at, max(listed_at) as listed_until from listed group by all
)

select last_listed.*
from last_listed
semi join (
    select cluster, pending_name(job_id) as job_id, submitted_at
    from jobs
    where started_at is null and ended_at is null and tasks is distinct from 0
) using (cluster, job_id, submitted_at)
inner join latest_windows using (cluster)
where listed_until < window_end
order by all
