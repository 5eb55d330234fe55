-- One row per stretch in which a cluster, queue or GPU type had the same amount installed and down in `capacity_spans`.
create view spans as
from capacity_spans
left join (
    select distinct month, cluster, true as has_intervals
    from capacity_spans
    where origin = 'data' and source_segment is not null
) using (month, cluster)
-- Moab states the processors that were up, so nothing is taken off them.
where kind = 'installed' or (kind <> 'reserved' and has_intervals is null)
union all by name
from working;

create table queue_nodes as
select * replace ('installed' as kind), unnest(split(queues, ',')) as name from nodes where queues is not null;

create table of_queues as
from queue_nodes
union all by name
select
    spans.* replace (
        greatest(spans.started_at, queue_nodes.started_at) as started_at,
        least(spans.ended_at, queue_nodes.ended_at) as ended_at
    ),
    name
from spans
inner join queue_nodes using (month, cluster, node)
where spans.kind <> 'installed'
union all by name
select *, queue as name from working where queue is not null
union all by name
select * replace (least(ended_at, sighted_from) as ended_at)
from configured_queues
left join (select month, cluster, name, min(started_at) as sighted_from from queue_nodes group by all)
    using (month, cluster, name);

create table amounts as
with scoped as (
    select *, 'cluster' as scope from spans
    union all by name
    select *, 'queue' as scope from of_queues
),

by_resource as (
    select *, unnest(['cores', 'gpus']) as resource, unnest([cores, gpus]) as amount from scoped
    union all by name
    select spans.*, 'gpu_type' as scope, share.gpu_type as name, 'gpus' as resource, nullif(share.gpus, 0) as amount
    from spans, unnest(by_gpu_type(typed_gpus, gpus)) as _ (share)
)

select
    month, cluster, kind, origin, started_at, ended_at, scope, name, resource, amount,
    origin = 'data' and source_segment is not null as is_by_interval
from by_resource
where amount is not null and started_at < ended_at;

with scopes as (
    select distinct month, cluster, scope, name, resource from amounts where kind = 'installed'
),

-- Where all GPUs are of one type, those that are down are of it too.
sole_types as (
    select month, cluster, min(name) as sole_type from scopes where scope = 'gpu_type' group by all having count(*) = 1
),

everything as (
    select * exclude (sole_type) replace (case when scope = 'gpu_type' then coalesce(name, sole_type) else name end as name)
    from amounts
    left join sole_types using (month, cluster)
    union all by name
    select *, 1e12 as amount
    from (select distinct month, cluster, kind, origin, started_at, ended_at from spans where is_whole_cluster)
    inner join scopes using (month, cluster)
),

-- Decimals, so that what is added and later taken away leaves exactly nothing.
changes as (
    select * replace (amount::decimal(38, 12) as amount), started_at as moment, 1 as sign from everything
    union all
    select * replace (-amount::decimal(38, 12) as amount), ended_at, -1 from everything
),

levels as (
    select
        month,
        cluster,
        scope,
        name,
        resource,
        moment as started_at,
        lead(moment) over so_far as ended_at,
        sum(sum(part_where(kind = 'installed', amount))) over so_far as size,
        sum(sum(part_where(kind in ('down', 'planned_down') and origin <> 'configuration', amount))) over so_far as read_out,
        sum(sum(part_where(kind = 'working_down', amount))) over so_far as working_down,
        sum(sum(part_where(kind = 'working_planned_down', amount))) over so_far as working_planned,
        sum(sum(part_where(kind = 'asleep', amount))) over so_far as sleeping,
        sum(sum(part_where(kind = 'planned_down' and origin <> 'configuration', amount))) over so_far as read_planned,
        sum(sum(part_where(kind <> 'installed' and origin = 'configuration', amount))) over so_far as configured_out,
        sum(sum(part_where(kind = 'planned_down' and origin = 'configuration', amount))) over so_far as configured_planned,
        sum(sum(part_where(kind = 'installed', sign))) over so_far as sizes,
        sum(sum(part_where(kind = 'installed' and origin = 'configuration', sign))) over so_far as configured_sizes,
        sum(sum(part_where(kind = 'installed' and origin = 'data', sign))) over so_far as data_sizes,
        bool_or(bool_or(is_by_interval)) over so_far as is_by_interval
    from changes
    group by month, cluster, scope, name, resource, moment
    window so_far as (partition by month, cluster, scope, name, resource order by moment)
),

-- Where configured and read downtime overlap, the larger counts.
stretches as (
    select
        month,
        cluster,
        scope,
        name,
        resource,
        started_at,
        least(ended_at, usage_until) as ended_at,
        greatest(size, 0) as installed,
        least(installed, greatest(least(read_planned, installed) - working_planned, configured_planned, 0)) as planned_down,
        least(installed, greatest(least(read_out, installed) - working, configured_out, planned_down)) - planned_down as down,
        least(sleeping, installed - planned_down - down) as asleep,
        case when configured_sizes > 0 then 'configuration' when data_sizes > 0 then 'data' else 'scheduler' end as origin,
        is_by_interval
    from (select *, greatest(working_down, working_planned) as working from levels)
    inner join extents using (month, cluster)
    where sizes > 0 and (started_at < usage_until or usage_until = since and started_at = since)
)

select stretches.* replace (greatest(started_at, known_from) as started_at, least(ended_at, known_to) as ended_at)
from stretches
inner join between_holes using (month, cluster)
where reaches(started_at, ended_at, known_from, known_to)
order by all
