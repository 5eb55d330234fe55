-- One row per span in `spans` or `reserved_idle`, month that it reaches, and stretch of its feed in `windows`.
-- A window is a part of a month; usually all of it. The next script reads this as `ungrouped`.
with all_spans as (
    select * exclude (month) from (from spans union all from reserved_idle)
)

select
    all_spans.* replace (coalesce(unix_group, logged.logged_unix_group) as unix_group),
    windows.* exclude (cluster, format),
    -- A task that is still running has no record yet, so its snapshots count whatever else does.
    case when is_counted then window_from else greatest(window_from, least(running.since, window_to)) end as counted_from
from all_spans
inner join windows
    on all_spans.cluster = windows.cluster and all_spans.format = windows.format
    and held_from < window_to and held_to >= window_from
left join qstat_job_matches as logged
    on windows.month = logged.month and all_spans.cluster = logged.cluster
    and case when all_spans.evidence = 'snapshots' then all_spans.user_name end = logged.user_name
left join qstat_job_matches as running
    on windows.month = running.month and all_spans.cluster = running.cluster
    and case when all_spans.evidence = 'snapshots' then all_spans.job_id end = running.job_id
where role in {{ roles }}
