-- One row per reservation in `capacity_spans`, day and account: the core-time that no job in `spans` used.
-- A reservation's accounts share it equally.
with by_day as (
    select
        capacity_spans.month,
        cluster,
        reason as reservation,
        min(greatest(started_at, day_from)) as since,
        max(least(ended_at, day_to)) as until,
        exact_sum(cores * seconds_between(greatest(started_at, day_from), least(ended_at, day_to))) as reserved_seconds,
        max(accounts) as accounts,
        list(distinct machine_name(node)) filter (ignores_jobs) as shared_nodes,
        unnest(min({
            source_segment: source_segment, source_line: source_line, source_id: source_id, source_file: source_file
        }))
    from capacity_spans
    inner join days_of_usage on cluster = day_cluster and started_at < day_to and ended_at > day_from
    where kind = 'reserved'
    group by capacity_spans.month, cluster, reason, day_from
),

runs as not materialized (
    from spans where role = 'run' and held_from < held_to
),

used as (
    select cluster, reservation, since, core_seconds * share_within(held_from, held_to, since, until) as seconds
    from by_day
    inner join runs using (cluster, reservation)
    where reaches(held_from, held_to, since, until)
    union all
    -- Jobs that were let go on. Their cores are taken to be spread evenly over their hosts.
    select
        by_day.cluster,
        by_day.reservation,
        since,
        core_seconds * share_within(held_from, held_to, since, until)
            * least(len(list_intersect(shared_nodes, machines_in(hosts))) / coalesce(nodes, 1), 1)
    from (from by_day where shared_nodes is not null) as by_day
    inner join runs on by_day.cluster = runs.cluster and held_from <= since and held_to > since
    where runs.reservation is distinct from by_day.reservation
)

select
    month,
    'usage' as role,
    cluster,
    'slurm_reservations' as format,
    'jobs' as evidence,
    reservation,
    unnest(coalesce(accounts, [null])) as account,
    since as held_from,
    until as held_to,
    (reserved_seconds - coalesce(used_seconds, 0)) / coalesce(len(accounts), 1) as core_seconds,
    true as is_reserved_idle,
    {{ SOURCE }}
from by_day
left join (select cluster, reservation, since, exact_sum(seconds) as used_seconds from used group by all)
    using (cluster, reservation, since)
where reserved_seconds - coalesce(used_seconds, 0) > 1e-6
order by cluster, reservation, held_from, account
