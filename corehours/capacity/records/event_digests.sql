-- One row per month, with a digest of the events in `result` that bear on it.
-- So a new export rebuilds only the months that it changes.
select
    calendar_month as reached,
    sum(hash(
        cluster, node, kind, reason, cores, gpus, typed_gpus, accounts, is_estimate, is_whole_cluster, ignores_jobs,
        source_segment, source_line, greatest(started_at, calendar_from), least(ended_at, calendar_to)
    )) as digest
from result
inner join calendar on started_at < calendar_to and coalesce(ended_at, 'infinity') > calendar_from
group by all
