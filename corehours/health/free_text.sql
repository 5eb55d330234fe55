-- For each cluster, the runs that held cores in a month, and that no export without free text bears out.
with in_month as not materialized (
    select
        *,
        coalesce(epoch(ended_at), epoch(started_at) + coalesce(elapsed_seconds, 0) + coalesce(suspended_seconds, 0)) as until
    from parsed
    where not is_step and epoch(started_at) < $month_to and until > $month_from
),

exposed as (
    select *, unnest([job_id, job_id_raw]) as id from in_month where has_free_text
),

safe as (
    select *, unnest([job_id, job_id_raw]) as id from in_month where not has_free_text
),

-- Local times may be an hour out where the clock changes.
borne_out as (
    select exposed.source_segment, exposed.source_line
    from exposed
    inner join safe using (id)
    where (exposed.cluster = safe.cluster or exposed.slurm_cluster = safe.slurm_cluster)
        and coalesce(exposed.slurm_cluster = safe.slurm_cluster, true)
        and coalesce(exposed.job_id_raw = safe.job_id_raw, true)
        and coalesce(abs(epoch(exposed.submitted_at) - epoch(safe.submitted_at)) in (0, exposed.submit_slack_seconds), true)
        and epoch(safe.started_at) <= greatest(epoch(exposed.started_at) + exposed.run_slack_seconds, $month_from)
        and (safe.until >= least(exposed.until, $month_to) or (exposed.ended_at is null and safe.ended_at is not null))
)

select cluster, count(distinct (coalesce(job_id, job_id_raw), started_at)) as runs, min(source_file) as file
from exposed
anti join borne_out using (source_segment, source_line)
group by cluster
order by cluster
