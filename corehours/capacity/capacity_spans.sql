-- One row per stretch of a month in which something was installed, down or reserved, by the source that counts then.
-- The sources are `configured`, events in `exact`, snapshots in `sighted`, and the logs' `stated` and `profiles`.
with exact_outages as (
    from exact where kind <> 'installed'
),

partly_out as (
    select * replace (
        out_kind as kind,
        out_cores as cores,
        out_gpus as gpus,
        case when out_gpus > 0 and not contains(typed_gpus, ',') then split_part(typed_gpus, '=', 1) || '=' || out_gpus end
            as typed_gpus,
        least(ended_at, out_until) as ended_at
    )
    from sighted
    where kind is null and out_kind is not null and started_at < out_until
),

-- While events count, snapshots add only what events don't tell: outages that were purged, and nodes that sleep.
untold as (
    select * exclude (purged_until, events_from, events_until) replace (
        greatest(started_at, events_from) as started_at,
        least(ended_at, events_until, case when kind <> 'asleep' then purged_until end) as ended_at
    )
    from nodes
    inner join of_events using (month, cluster)
    inner join purges using (month, cluster)
    where kind is not null and events_from is not null and not exists (
        from exact_outages as told
        where told.month = nodes.month and told.cluster = nodes.cluster and told.node = nodes.node and told.kind <> 'reserved'
            and told.started_at <= nodes.last_seen_at and told.ended_at > nodes.started_at
    )
),

outages as (
    select *, row_number() over () as outage
    from (
        from exact_outages
        union all by name from sighted where kind is not null
        union all by name from partly_out
        union all by name from untold where started_at < ended_at
    )
),

-- A node is in one state at a time: planned down, else down, else in each of its reservations, else asleep.
moments as (
    select month, cluster, node, moment as since, lead(moment) over (partition by month, cluster, node order by moment) as until
    from (select distinct month, cluster, node, unnest([started_at, ended_at]) as moment from outages where node is not null)
),

prevailing as (
    select outages.* replace (since as started_at, until as ended_at)
    from moments
    inner join outages
        on moments.month = outages.month and moments.cluster = outages.cluster and moments.node = outages.node
        and started_at <= since and until <= ended_at
    window rivals as (partition by outages.month, outages.cluster, outages.node, since)
    qualify (kind = 'reserved' and bool_and(kind in ('reserved', 'asleep')) over rivals) or row_number() over (
        rivals order by
            kind = 'asleep', kind = 'reserved', kind = 'down', is_whole_cluster desc nulls last, is_estimate nulls first, cores desc,
            outages.started_at, reason, source_segment, source_line
    ) = 1
),

numbered as (
    select *, count(*) filter (is_new) over (partition by month, cluster, node, likeness order by started_at) as stretch
    from (
        select
            *,
            started_at is distinct from lag(ended_at) over (partition by month, cluster, node, likeness order by started_at)
                as is_new
        from (
            select
                *,
                hash(kind, cores, typed_gpus, gpus, is_estimate, is_whole_cluster, case when kind = 'reserved' then outage end)
                    as likeness
            from prevailing
        )
    )
),

joined as (
    select * replace (
        max(ended_at) over whole as ended_at,
        array_to_string(list_sort(list(distinct reason) over whole), '; ') as reason
    )
    from numbered
    window whole as (partition by month, cluster, node, likeness, stretch)
    qualify is_new
),

-- The configuration wins from its first entry on. What it leaves unsaid of GPUs still comes from the scheduler.
configured_from as (
    select
        month,
        cluster,
        min(started_at) filter (cores is not null) as cores_from,
        min(started_at) filter (gpus is not null) as gpus_from,
        min(started_at) filter (typed_gpus is not null) as types_from
    from configured
    where kind = 'installed'
    group by all
),

sizes_from_data as (
    from stated
    union all by name
    select
        months.month, cluster, 'installed' as kind, 'data' as origin, {{ SOURCE }},
        greatest(held_from, month_from) as started_at,
        least(held_to, month_to) as ended_at,
        core_seconds / seconds_between(held_from, held_to) as cores
    from profiles
    inner join months on greatest(held_from, month_from) < least(held_to, month_to)
    where role = 'capacity'
),

sizes_cut as (
    select
        *,
        unnest(moments[:-2]) as since,
        unnest(moments[2:]) as until
    from (
        select *, list_sort(list_distinct(list_filter(
            [started_at, ended_at, cores_from, gpus_from, types_from], lambda moment: moment between started_at and ended_at
        ))) as moments
        from sizes_read
        left join configured_from using (month, cluster)
    )
),

installed as (
    select * replace (
        since as started_at,
        until as ended_at,
        case when since < coalesce(cores_from, 'infinity') then cores end as cores,
        case when since < coalesce(gpus_from, 'infinity') then gpus end as gpus,
        case when since < coalesce(types_from, 'infinity') then typed_gpus end as typed_gpus
    )
    from sizes_cut
    union all by name
    from sizes_from_data
    anti join sizes_read using (month, cluster)
    anti join (from configured_from where cores_from is not null) using (month, cluster)
),

everything as (
    from installed where coalesce(cores, nullif(gpus, 0)) is not null or typed_gpus is not null
    union all by name
    from joined
    union all by name
    from outages where node is null
    union all by name
    from configured
),

complete as (
    select * replace (
        coalesce(is_estimate, false) as is_estimate,
        coalesce(is_whole_cluster, false) as is_whole_cluster,
        coalesce(ignores_jobs, false) as ignores_jobs,
    )
    from everything
)

select columns(getvariable('declared_columns')) from complete order by cluster, kind, started_at, node, reason
