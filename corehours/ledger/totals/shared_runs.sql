-- One row per month and pair of clusters that count the very same `spans`. Of more than two, the first is paired with each.
-- That happens when a folder was renamed and read again.
with held as not materialized (
    select
        windows.month,
        spans.cluster,
        core_seconds * share_within(held_from, held_to, window_from, window_to) as seconds,
        hash(job_id, user_name, greatest(held_from, window_from), least(held_to, window_to), round(seconds)) as run
    from spans
    inner join windows
        on spans.cluster = windows.cluster and spans.format = windows.format and held_from < window_to and held_to >= window_from
    where is_counted and seconds > 0
),

shared as (
    select month, run, min(cluster) as one from held group by all having min(cluster) < max(cluster)
)

select month, one, cluster as other, count(*) as runs, sum_hours(seconds) as core_hours
from held
inner join shared using (month, run)
where cluster > one
group by all
order by all
