create macro seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds) as coalesce(
    ended_at, plus_seconds(started_at, least(coalesce(elapsed_seconds + coalesce(suspended_seconds, 0)::double, 0), 1e9))
);

{% include "formats/slurm_sacct/no_submit.sql" %}

{% include "formats/slurm_sacct/no_job_id.sql" %}

{% include "formats/slurm_sacct/copies.sql" %}

create view spanned as
with everything as (
    select *, (slurm_cluster, coalesce(job_id_raw, job_id), submitted_at) as run_key
    from allocations
    where hash(cluster, job_id) not in (select hash(cluster, job_id) from compared)
    union all by name
    from compared
)

select
    *,
    seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds) as held_to,
    coalesce(elapsed_seconds, seconds_between(started_at, held_to) - coalesce(suspended_seconds, 0)) as ran_seconds,
    -- After a resize, Submit is the moment of the resize, while Start and Elapsed still cover the whole job.
    coalesce(started_at < submitted_at and submitted_at <= held_to, false) as is_resized,
    case when is_resized then submitted_at else started_at end as held_from
from everything;

{% include "formats/slurm_sacct/lost.sql" %}

select
    cluster,
    run_key,
    job_id,
    coalesce(user_name, uid::varchar) as user_name,
    account,
    unix_group,
    "partition" as queue,
    qos,
    reservation,
    wckey as project,
    case when is_undated is null and not is_resized then submitted_at end as submitted_at,
    case when not is_resized then eligible_at end as eligible_at,
    time_limit_seconds,
    held_from as started_at,
    ended_at,
    held_to,
    greatest(ran_seconds - coalesce(seconds_between(spanned.started_at, held_from), 0), 0) as wall_seconds,
    case when held_from is null then 0 else cpus end as cores,
    case when held_from is not null then gpus end as gpus,
    case when held_from is not null then nodes end as nodes,
    case when held_from is not null then typed_gpus end as typed_gpus,
    case when held_from is not null then node_list end as hosts,
    case when held_from is not null then coalesce(nullif(alloc_mem_bytes, 0), nullif(req_mem_bytes, 0)) / 2 ** 30 end
        as memory_gib,
    case when held_from is not null then billing end as billing_units,
    energy_joules,
    peak_memory_bytes / 2 ** 30 as peak_memory_gib,
    total_cpu_seconds as cpu_seconds,
    state,
    case when ended_at is not null and state <> 'RESIZING' then state <> 'COMPLETED' end as is_failed,
    ran_seconds < seconds_between(spanned.started_at, held_to) as is_uneven,
    is_resized and (is_uneven or (submit_slack_seconds > 0 and exact_submit is null)) as is_estimate,
    case
        when is_shifted
            then 'job ' || job_id || ' appears twice, hours apart, and both are counted; one export may be in another '
            || 'time zone than the cluster''s. Forget it, and export with SLURM_TIME_FORMAT=%s'
        when lost_at is not null
            then 'job ' || job_id || ' was running at ' || strftime(lost_at, '%Y-%m-%d %H:%M UTC')
            || ', and a later export lacks it; it is counted up to then. Export it with sacct --jobs to get its real end'
    end as message,
    source_id,
    source_file,
    source_line,
    source_segment
from spanned
left join lost using (cluster, run_key)
