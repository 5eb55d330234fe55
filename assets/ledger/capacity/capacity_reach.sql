select month, cluster, min(started_at) as first_at, max(last_seen_at) as last_at from node_states group by all
union all by name
select cluster, min(started_at) as first_at, max(coalesce(ended_at, started_at)) as last_at
from events
where is_reservation is not true
group by all
order by all
