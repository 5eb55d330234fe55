-- Per month and cluster, a row that compares `configured` cores with `sizes_read`, and one for `nodes` against events.
-- The configured cores and the scheduler's are averaged over the time for which both are known.
with scheduler_times as (
    select month, cluster, min(started_at) as since, max(ended_at) as until from sizes_read group by all
),

common as (
    select month, cluster, greatest(min(started_at), min(since)) as since, least(max(ended_at), max(until)) as until
    from configured
    inner join scheduler_times using (month, cluster)
    where kind = 'installed' and cores is not null
    group by all
),

weighted as (
    select
        *,
        cores * seconds_between(greatest(started_at, since), least(ended_at, until)) / seconds_between(since, until)
            as average_cores
    from (from sizes_read union all by name from configured where kind = 'installed')
    inner join common using (month, cluster)
    where greatest(started_at, since) < least(ended_at, until)
),

latest_snapshots as (
    select month, cluster, max(last_seen_at) as seen_at
    from nodes
    inner join months using (month)
    where last_seen_at between month_from and month_to
    group by all
),

-- Future nodes, and cloud nodes that are off, are in the cluster's size but not in scontrol's list.
at_latest as (
    select *, bool_or(is_sighted) over (partition by month, cluster, node) as is_listed
    from (
        select *, true as is_sighted from nodes
        union all by name
        select *, false as is_sighted from exact where kind = 'installed' or (kind = 'planned_down' and is_reservation is not true and node is not null)
    )
    inner join latest_snapshots using (month, cluster)
    where started_at <= seen_at and seen_at < ended_at
)

select
    month,
    cluster,
    exact_sum(case when origin = 'configuration' then average_cores end) as configured_cores,
    exact_sum(case when origin = 'scheduler' then average_cores end) as scheduler_cores
from weighted
group by all
union all by name
-- The cores by the latest snapshot in the month, and by the events that count at that instant.
select
    month,
    cluster,
    sum(cores) filter (is_sighted) as snapshot_cores,
    sum(cores) filter (node is null) - coalesce(sum(cores) filter (node is not null and not is_listed), 0) as event_cores
from at_latest
group by all
order by all
