-- One row per stretch in which the scheduler gives a size: the cluster's from `events`, else each node's from `nodes`.
-- It also leaves the tables `exact`, of events, and `sighted`, of nodes, each cut to the time when it counts.

-- Snapshots yield to events from the first that gives the cluster's size. They take over again once the latest export
-- of events is out of date.
create table of_events as
from (
    select month, cluster, min(started_at) filter (kind = 'installed') as events_from
    from events
    inner join exports using (cluster)
    where has_events
    group by all
)
left join (
    select month, cluster, min(greatest(started_at, outdated_at)) as events_until
    from nodes
    inner join exports using (month, cluster)
    where ended_at > outdated_at and last_seen_at > outdated_at
    group by all
) using (month, cluster);

create table exact as
from (
    select * exclude (since, until, usage_until, events_from, events_until) replace (
        greatest(started_at, since) as started_at,
        least(ended_at, until, case when ended_at is null then events_until end) as ended_at
    )
    from events
    inner join (from extents inner join of_events using (month, cluster)) using (cluster)
)
where started_at < ended_at;

create table sighted as
select * exclude (events_from, events_until) replace (least(ended_at, events_from) as ended_at)
from nodes
left join of_events using (month, cluster)
where started_at < coalesce(events_from, 'infinity')
union all
select * exclude (events_from, events_until) replace (greatest(started_at, events_until) as started_at)
from nodes
inner join of_events using (month, cluster)
where ended_at > events_until and events_from is not null;

from exact where kind = 'installed'
union all by name
select * replace ('installed' as kind, null as reason) from sighted
