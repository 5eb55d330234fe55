-- One row per job log, day (in UTC) and length of run: how many runs of `spans` ended then.
-- They tell a job log's gaps, and the time that it needs to settle.
select
    month,
    cluster,
    format,
    greatest(ceil(seconds_between(held_from, held_to) / 86400)::bigint, getvariable('least_days')) as days,
    count(*) as runs,
    coalesce(exact_sum(case when held_from is not null then core_seconds end), 0) as core_seconds,
    min(coalesce(ended_at, held_to)) as first_at,
    max(coalesce(ended_at, held_to)) as last_at
from spans
where role = 'run' and coalesce(ended_at, held_to) is not null
group by month, cluster, format, days, day_in_utc(coalesce(ended_at, held_to))
order by all
