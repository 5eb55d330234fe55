-- One row per month and pair of clusters that hold the very same pieces of `usage`.
-- That happens when a folder was renamed and read again.
with shared as (
    select month, min(cluster) as one, max(cluster) as other, min(core_seconds) as core_seconds
    from usage
    where core_seconds > 0 and not is_reserved_idle
    group by month, hash(job_id, user_name, started_at, ended_at, usage.core_seconds)
    having min(cluster) < max(cluster)
)

select month, one, other, count(*) as runs, sum_hours(core_seconds) as core_hours from shared group by all order by all
