-- Running jobs that a later export lacks. An export does not state its window, so that is judged from the jobs in it.
create table running as
select
    cluster,
    run_key,
    max(slurm_cluster) as slurm_cluster,
    min(started_at) as started_at,
    max(held_to) as seen_at,
    list({source: source_id, line: source_line}) as listed_at
from spanned
where started_at is not null and ended_at is null and has_ended is not true
group by all;
set variable has_running = (select count(*) > 0 from running);

create table lost as
with listed as not materialized (
    from later where not is_step and getvariable('has_running')
),

-- One file may hold several exports, each below its header.
exports as (
    select
        coalesce(owner, cluster) as cluster,
        slurm_cluster,
        source_id,
        opening_line,
        min(source_line) as first_line,
        max(source_line) as last_line,
        min(ended_at) as first_end,
        max(greatest(submitted_at, eligible_at)) as last_ready,
        max(greatest(submitted_at, seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds))) as made_after
    from listed
    asof left join (select source_id as opened_in, source_line as opening_line from listed where opens_export)
        on source_id = opened_in and source_line >= opening_line
    left join owners on slurm_cluster = scheduler_name
    group by all
    having max(coalesce(ended_at, started_at, submitted_at)) >= to_timestamp(getvariable('later_from')::double)
)

select distinct cluster, run_key, seen_at as lost_at
from running
join exports using (cluster)
where made_after > seen_at + interval 15 minutes -- a large export takes a while to write
    and not list_bool_or([each.source = source_id and each.line between first_line and last_line for each in listed_at])
    and coalesce(running.slurm_cluster = exports.slurm_cluster, true)
    -- Its window did not close before the job started.
    and not coalesce(first_end < seen_at and coalesce(last_ready, first_end) < started_at, false);
