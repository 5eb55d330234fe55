-- How many runs ended on each day (in UTC), for a job log's coverage and its gaps.
select
    month,
    cluster,
    format,
    count(*) as runs,
    min(coalesce(ended_at, held_to)) as first_at,
    max(coalesce(ended_at, held_to)) as last_at
from spans
where role = 'run' and coalesce(ended_at, held_to) is not null
group by month, cluster, format, day_in_utc(coalesce(ended_at, held_to))
order by all
