-- Running jobs that a later export lacks. An export does not state its window, so that is judged from the jobs in it.
-- So an empty export shows no job to be missing, and exports that are joined in one file need their headers.
with copies as (
    select
        month,
        cluster,
        max(slurm_cluster) as slurm_cluster,
        min(started_at) as started_at,
        max(held_to) as seen_at,
        list({source: source_id, line: source_line}) as listed_at,
        any_value(job_id) as job_id
    from spanned
    where started_at is not null and ended_at is null
    group by month, cluster, run_key
),

-- Those of which no copy has ended, each under the line that counts.
running as (
    select copies.*, filed_at, {{ SOURCE }}
    from copies
    inner join spans using (month, cluster, job_id)
    where role = 'run' and ended_at is null and code is null
        and list_contains(listed_at, {source: source_id, line: source_line})
),

listed as not materialized (
    from later where not is_step
),

-- One file may hold several exports, each below its header.
exports as (
    select
        coalesce(named_cluster, cluster) as cluster,
        slurm_cluster,
        source_id,
        opening_line,
        min(source_line) as first_line,
        max(source_line) as last_line,
        min(ended_at) as first_end,
        max(coalesce(ended_at, started_at, submitted_at)) as last_at,
        max(greatest(submitted_at, eligible_at)) as last_ready,
        max(greatest(submitted_at, seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds))) as made_after
    from listed
    asof left join (select source_id as opened_in, source_line as opening_line from listed where opens_export)
        on source_id = opened_in and source_line >= opening_line
    left join scheduler_names on slurm_cluster = scheduler_name
    group by all
)

select distinct
    month,
    cluster,
    job_id,
    'runaway_job' as code,
    strftime(seen_at, '%Y-%m-%d %H:%M UTC') as detail,
    filed_at,
    running.source_id,
    source_file,
    source_line,
    source_segment
from running
inner join horizons using (month)
inner join exports using (cluster)
where last_at >= later_from
    and made_after > seen_at + interval 15 minutes -- a large export takes a while to write
    and not list_bool_or([
        each.source = exports.source_id and each.line between first_line and last_line for each in listed_at
    ])
    and coalesce(running.slurm_cluster = exports.slurm_cluster, true)
    -- Its window did not close before the job started.
    and not coalesce(first_end < seen_at and coalesce(last_ready, first_end) < started_at, false)
order by all
