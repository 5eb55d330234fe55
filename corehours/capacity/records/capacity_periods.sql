-- One row per cluster and month of `node_states`, and one per cluster of `events`: the first and last time told of.
select month, cluster, min(started_at) as first_at, max(last_seen_at) as last_at from node_states group by all
union all by name
select
    cluster,
    min(started_at) as first_at,
    max(coalesce(ended_at, started_at)) as last_at,
    -- Slurm purges events by their end, so one that is open or long may outlive others.
    arg_min(started_at, ended_at) filter (node is not null) as kept_from
from events
where is_reservation is not true
group by all
order by all
