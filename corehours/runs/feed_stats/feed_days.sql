-- One row per job log, day (in UTC) and length of run: how many of the `bundled` runs ended then.
-- They tell a job log's gaps, and the time that it needs to settle.
select
    month,
    cluster,
    format,
    days,
    sum(spans) as runs,
    coalesce(exact_sum(core_seconds), 0) as core_seconds,
    min(first_at) as first_at,
    max(last_at) as last_at
from bundled
where role = 'run' and last_day is not null
group by month, cluster, format, days, last_day
order by all
