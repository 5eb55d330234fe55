-- One row per node and stretch of a month in which its state stayed the same, from `node_states`.
-- A node that is missing from one snapshot, or for up to a week, was there all the same.
-- It keeps its state, since a snapshot may be cut off; or is down, where the scheduler lists no machine that is down.
with followed as (
    select
        -- A node that is down may not report its size.
        * replace (
            case when kind is null then cores else coalesce(last_value(cores ignore nulls) over so_far, machine_cores) end
                as cores,
            case when kind is null then gpus else last_value(gpus ignore nulls) over so_far end as gpus,
            case when kind is null then typed_gpus else last_value(typed_gpus ignore nulls) over so_far end as typed_gpus,
        ),
        lead(started_at) over so_far as back_at,
        coalesce(ended_at, plus_seconds(last_seen_at, 12 * 3600)) as out_until
    from (
        select node_states.* replace (near.month as month), machine_cores
        from node_states
        inner join near on node_states.month = seen_in
        inner join months on near.month = months.month
        left join node_sizes
            on node_states.cluster = node_sizes.cluster and machine_name(node) = machine
            and greatest(started_at, month_from) >= sized_from and greatest(started_at, month_from) < sized_before
    )
    window so_far as (partition by month, cluster, node order by started_at)
),

bridged as (
    select *, back_at > ended_at and (seconds_between(ended_at, back_at) <= 7 * 86400 or back_at = next_ended_at) as is_missed
    from followed
),

stretches as (
    select * replace (
        case
            when is_missed and not is_down_if_absent then back_at
            when ended_at is null and kind is not null then plus_seconds(last_seen_at, 12 * 3600)
            else ended_at
        end as ended_at
    )
    from bridged
    union all by name
    -- After the latest snapshot, a node's size is taken to last, but not its outage.
    select * replace (null as kind, null as reason, plus_seconds(last_seen_at, 12 * 3600) as started_at)
    from bridged
    where ended_at is null and kind is not null
    union all by name
    select * replace ('down' as kind, 'missing from the pool' as reason, ended_at as started_at, back_at as ended_at)
    from bridged
    where is_missed and is_down_if_absent
)

select * exclude (since, until, usage_until) replace (greatest(started_at, since) as started_at, least(ended_at, until) as ended_at)
from stretches
inner join extents using (month, cluster)
where greatest(started_at, since) < least(ended_at, until)
