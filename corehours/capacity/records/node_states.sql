-- One row per node and stretch in which a month's `snapshots` show it unchanged, from the records of each node format.
-- Each snapshot holds from midway since the one before to midway until the next. Equal states in a row are one stretch.
with timeline as (
    select
        *,
        row_number() over in_order as place,
        plus_seconds(snapshot_at, coalesce(seconds_between(snapshot_at, lag(snapshot_at) over in_order) / 2, 0)) as since,
        plus_seconds(snapshot_at, seconds_between(snapshot_at, lead(snapshot_at) over in_order) / 2) as until
    from snapshots
    window in_order as (partition by month, cluster order by snapshot_at)
),

listed as not materialized (
    select
        * exclude (gpu_type_resource) replace (coalesce(gpus_by_resource[lower(gpu_type_resource)], typed_gpus) as typed_gpus),
        case when condition in ('down', 'planned_down', 'asleep') then condition end as kind,
        hash(
            cores, gpus, typed_gpus, gpus_by_resource[lower(gpu_type_resource)], queues, kind, out_condition, out_cores, out_gpus,
            case when coalesce(kind, out_condition) is not null then reason end
        ) as content
    from (
        {% for name in formats %} select *, '{{ name }}' as format from {{ name }} union all by name
        {% endfor %} select null::varchar as format where false
    )
    left join (select cluster, gpu_type_resource from reader_settings) using (cluster)
    inner join months on snapshot_at >= month_from and snapshot_at < month_to
),

-- Only numbers are sorted, since a month may have millions of rows. Hashes would not do: those of similar names collide.
node_ids as materialized (
    select *, row_number() over () as node_id from (select distinct month, cluster, node from listed)
),

sightings as (
    select
        node_id,
        place,
        arg_min((content, source_segment, source_line), (content, source_segment)) as chosen
    from listed
    inner join node_ids using (month, cluster, node)
    inner join timeline using (month, cluster, snapshot_at)
    group by node_id, place
),

stretches as (
    select node_id, min(place) as first_place, max(place) as last_place, arg_min(chosen, place) as chosen
    from (select *, place - row_number() over (partition by node_id, chosen[1] order by place) as stretch from sightings) as placed
    group by node_id, placed.chosen[1], stretch
)

select
    listed.month,
    listed.cluster,
    listed.node,
    kind,
    case when coalesce(kind, out_condition) is not null then coalesce(reason, state) end as reason,
    first.since as started_at,
    last.until as ended_at,
    first.snapshot_at as first_seen_at,
    last.snapshot_at as last_seen_at,
    following.until as next_ended_at,
    cores / coalesce(threads_per_core, 1) as cores,
    gpus,
    typed_gpus,
    queues,
    out_condition as out_kind,
    out_cores / coalesce(threads_per_core, 1) as out_cores,
    out_gpus,
    omits_down_nodes and following.has_rejects is not true as is_down_if_absent,
    true as is_estimate,
    'scheduler' as origin,
    {{ SOURCE }}
from stretches
inner join node_ids using (node_id)
inner join listed
    on node_ids.month = listed.month and node_ids.cluster = listed.cluster and node_ids.node = listed.node
    and source_segment = chosen[2] and source_line = chosen[3]
inner join timeline as first on listed.month = first.month and listed.cluster = first.cluster and first_place = first.place
inner join timeline as last on listed.month = last.month and listed.cluster = last.cluster and last_place = last.place
left join timeline as following
    on listed.month = following.month and listed.cluster = following.cluster and last_place + 1 = following.place
inner join node_formats using (format)
left join threaded on listed.cluster = threaded.cluster
