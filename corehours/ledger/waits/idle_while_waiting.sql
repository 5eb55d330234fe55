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

with series as (
    select distinct month, cluster, scope, coalesce(name, '') as name, resource from availability
),

-- `before` is the part of the hour that had passed when the level changed.
of_series as (
    select
        series.*, kind, hour,
        exact_sum(if(resource = 'cores', cores, gpus)) as change,
        exact_sum(if(resource = 'cores', cores_before, gpus_before)) as before
    from series
    inner join changes using (month, cluster)
    where case
        when kind = 'available' then changes.scope = series.scope and coalesce(changes.name, '') = series.name
        when series.scope = 'queue' then queue = series.name
        when series.scope = 'gpu_type' then coalesce(gpu_type, '') = series.name
        else true
    end
    group by all
),

hours as (
    select month, day, unnest(range(hour_of(day_from, month_from), hour_of(day_to, month_from))) as hour
    from days
    inner join months using (month)
),

hourly as (
    select
        month, day, hour, cluster, scope, name, resource,
        {% for kind in ("available", "used", "used_in_reservation", "reserved", "waiting") %}
        coalesce(sum(exact_sum(case when kind = '{{ kind }}' then change end)) over so_far, 0) * 3600
            - coalesce(exact_sum(case when kind = '{{ kind }}' then before end), 0) as {{ kind }},
        {% endfor %}
    from series
    inner join hours using (month)
    left join of_series using (month, cluster, scope, name, resource, hour)
    group by month, day, hour, cluster, scope, name, resource
    window so_far as (partition by month, cluster, scope, name, resource order by hour range unbounded preceding)
),

-- A reservation's unused time is known by the day, with jobs that were let go on. It is spread as its own jobs left it free.
with_idle as (
    select
        hourly.*,
        greatest(reserved - used_in_reservation, 0) as free,
        coalesce(free * unused / nullif(sum(free) over (partition by day, cluster, scope, name, resource), 0), 0) as reserved_idle,
        greatest(available - used - used_in_reservation - reserved_idle, 0) as idle
    from hourly
    left join (
        select day, cluster, exact_sum(core_seconds * share_within(held_from, held_to, day_from, day_to)) as unused
        from reserved_idle
        inner join days using (month)
        where reaches(held_from, held_to, day_from, day_to)
        group by all
    ) using (day, cluster)
),

-- Queues may share nodes, so none has more idle than the whole cluster.
lesser as (
    select
        *,
        greatest(least(idle, waiting, max(idle) filter (scope = 'cluster') over (partition by month, cluster, resource, hour)), 0)
            as seconds
    from with_idle
)

select month, day, cluster, scope, nullif(name, '') as name, resource, round(exact_sum(seconds), 4) as seconds
from lesser
group by all
order by all
