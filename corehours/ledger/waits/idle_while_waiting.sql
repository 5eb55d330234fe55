-- One row per day and cores or GPUs of a cluster, queue or GPU type: the time that they stood idle while jobs waited.
-- It comes from `availability`, `usage` and `waits`.
-- Nothing is cut into hours, which a long wait has thousands of. Each stretch only raises a level, and lowers it again.
create macro hour_of(instant, month_from) as floor(seconds_between(month_from, instant) / 3600)::bigint;

create table changes as
with stretches as (
    select month, cluster, 'waiting' as kind, queue, gpu_type, since, until, cores, gpus from waits where since < until
    union all
    select
        month, cluster, if(reservation is null, 'used', 'used_in_reservation'), queue, gpu_type, started_at, ended_at,
        core_seconds / seconds_between(started_at, ended_at), gpu_seconds / seconds_between(started_at, ended_at)
    from usage
    where started_at < ended_at and not is_reserved_idle
    union all
    select month, cluster, 'reserved', null, null, started_at, ended_at, cores, null from capacity_spans where kind = 'reserved'
),

ends as (
    select *, unnest([since, until]) as moment, unnest([1, -1]) as sign from stretches
    union all by name
    select
        month, cluster, 'available' as kind, scope, name,
        case when resource = 'cores' then installed - down - planned_down end as cores,
        case when resource = 'gpus' then installed - down - planned_down end as gpus,
        unnest([started_at, ended_at]) as moment,
        unnest([1, -1]) as sign
    from availability
)

select
    month, cluster, kind, scope, name, queue, gpu_type,
    hour_of(moment, month_from) as hour,
    {% for each in ("cores", "gpus") %}
    exact_sum(sign * {{ each }}) as {{ each }},
    exact_sum(sign * {{ each }} * (seconds_between(month_from, moment) % 3600)) as {{ each }}_before,
    {% endfor %}
from ends
inner join months using (month)
group by all;

create table series as
select *, row_number() over () as series
from (select distinct month, cluster, scope, coalesce(name, '') as name, resource from availability);

create table hours as
select month, day, unnest(range(hour_of(day_from, month_from), hour_of(day_to, month_from))) as hour
from days
inner join months using (month);

-- `before` is the part of the hour that had passed when the level changed.
create table steps as
with in_scopes as (
    select * exclude (queue, gpu_type) replace (coalesce(name, '') as name) from changes where kind = 'available'
    union all by name
    select * exclude (queue, gpu_type) replace (
        unnest(['cluster', 'queue', 'gpu_type']) as scope, unnest(['', queue, coalesce(gpu_type, '')]) as name
    )
    from changes
    where kind <> 'available'
)

select
    series,
    hour,
    {% for kind in kinds %}
    exact_sum(case when kind = '{{ kind }}' then if(resource = 'cores', cores, gpus) end) as {{ kind }},
    exact_sum(case when kind = '{{ kind }}' then if(resource = 'cores', cores_before, gpus_before) end) as {{ kind }}_before,
    {% endfor %}
from in_scopes
inner join series using (month, cluster, scope, name)
group by series, hour;

create table levels as
select
    * replace ({% for kind in kinds %} coalesce(sum({{ kind }}) over so_far, 0) as {{ kind }}, {% endfor %}),
    coalesce(lead(hour) over so_far, (select max(hour) + 1 from hours)) as next_hour
from steps
window so_far as (partition by series order by hour);

-- Of a queue or a type of GPU, only the hours in which something waited for it are listed.
create view hourly as
with listed as (
    select *, unnest(range(hour, next_hour)) as each_hour
    from levels
    inner join series using (series)
    where scope = 'cluster' or waiting <> 0 or waiting_before <> 0
)

select
    series, month, day, each_hour as hour, cluster, scope, resource,
    {% for kind in kinds %}
    {{ kind }} * 3600 - coalesce(case when each_hour = listed.hour then {{ kind }}_before end, 0) as {{ kind }},
    {% endfor %}
from listed
inner join (select month, day, hour as each_hour from hours) using (month, each_hour);

-- A reservation's unused time is known by the day, with jobs that were let go on. It is spread as its own jobs left it free.
create table of_clusters as
select
    hourly.*,
    greatest(reserved - used_in_reservation, 0) as free,
    coalesce(free * unused / nullif(sum(free) over (partition by series, day), 0), 0) as reserved_idle,
    greatest(available - used - used_in_reservation - reserved_idle, 0) as idle
from hourly
left join (
    select day, cluster, exact_sum(core_seconds * share_within(held_from, held_to, day_from, day_to)) as unused
    from reserved_idle
    inner join days using (month)
    where reaches(held_from, held_to, day_from, day_to)
    group by all
) using (day, cluster)
where scope = 'cluster';

with lesser as (
    select series, day, least(idle, waiting) as seconds from of_clusters
    union all
    -- Queues may share nodes, so none has more idle than the whole cluster.
    select series, day, least(available - used - used_in_reservation, waiting, idle)
    from hourly
    left join (select month, cluster, resource, hour, idle from of_clusters) using (month, cluster, resource, hour)
    where scope <> 'cluster'
),

by_day as (
    select series, day, exact_sum(greatest(seconds, 0)) as seconds from lesser group by all
)

select month, day, cluster, scope, nullif(name, '') as name, resource, round(coalesce(seconds, 0), 4) as seconds
from series
inner join days using (month)
left join by_day using (series, day)
order by all
