-- One row per Slurm event in `event_records`, without copies, and one per node of each of `reservation_starts`.
create table changes as
with once as (
    from event_records
    where kind is not null
    qualify row_number() over (
        partition by cluster, scheduler_name, node, kind = 'installed', started_at
        order by ended_at desc nulls last, kind, reason, cores, source_segment, source_line
    ) = 1
),

followed as (
    select
        *,
        lead(started_at) over (partition by cluster, scheduler_name, node, kind = 'installed' order by started_at)
            as next_at
    from once
)

select
    * replace (
        case when kind = 'installed' then least(ended_at, next_at) else coalesce(ended_at, next_at) end as ended_at,
        case when kind <> 'installed' then coalesce(reason, state) end as reason,
        cores / coalesce(threads_per_core, 1) as cores
    ),
    ended_at is null and kind <> 'installed' as is_estimate,
    node is null and kind <> 'installed' as is_whole_cluster
from followed
left join threaded using (cluster);

-- A reservation gives only its total. A node's size is known from the event or snapshot that is nearest in time.
with members as (
    select reservation, member.node, unnest(arg_min(
        {node_cores: sizes.cores, node_gpus: sizes.gpus, node_types: sizes.typed_gpus},
        (abs(seconds_between(starts_at, sizes.started_at)), sizes.cores)
    ))
    from (select reservation, cluster, starts_at, unnest(coalesce(nodes, [name])) as node from reservation_starts) as member
    left join (from changes union all by name select * exclude (month) from node_states) as sizes using (cluster, node)
    group by reservation, member.node
),

weighed as (
    select
        *,
        coalesce(
            nullif(node_cores, 0),
            nullif(greatest(cores - sum(node_cores) over whole, 0), 0) / count(*) filter (node_cores is null) over whole,
            avg(nullif(node_cores, 0)) over whole,
            1
        ) as weight
    from members
    inner join reservation_starts using (reservation)
    window whole as (partition by reservation)
),

granted as (
    select reservation, list(distinct account order by account) as accounts
    from reservation_starts
    inner join accounts
        on reservation_starts.cluster = accounts.cluster and list_has_any(reservation_starts.association_ids, accounts.association_ids)
    group by all
),

whole_cluster as (
    select reservation, any_value(reservation_starts.cores) >= sum(changes.cores) as is_whole_cluster
    from reservation_starts
    inner join changes
        on reservation_starts.cluster = changes.cluster and kind = 'installed'
        and starts_at >= started_at and starts_at < coalesce(ended_at, 'infinity')
    where is_maintenance
    group by all
),

reserved as (
    select
        * replace (
            cores * weight / sum(weight) over (partition by reservation) as cores,
            node_gpus as gpus,
            node_types as typed_gpus
        ),
        case when is_maintenance then 'planned_down' else 'reserved' end as kind,
        name as reason,
        true as is_reservation,
        starts_at as started_at,
        ends_at as ended_at
    from weighed
    left join granted using (reservation)
    left join whole_cluster using (reservation)
)

select columns(getvariable('declared_columns'))
from (select *, 'scheduler' as origin from (from changes union all by name from reserved))
