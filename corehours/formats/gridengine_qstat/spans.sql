-- One row per stretch in which a task held slots, from `records` and `snapshots`, plus notes of problems and copies.
-- A month has the time between its snapshots and those before them, so both views hold all earlier months too.
create table times as
select
    month,
    month_from,
    cluster,
    snapshot_at,
    bool_and(is_empty) as is_empty,
    min((source_segment, source_id, source_file)) as source,
    lag(snapshot_at) over in_order as previous_at,
    lead(snapshot_at) over in_order as next_at
from snapshots
inner join months on snapshot_at < month_to
group by month, month_from, cluster, snapshot_at
window in_order as (partition by month, cluster order by snapshot_at)
qualify max(snapshot_at) over (partition by month, cluster) >= month_from;

-- Two earlier snapshots are enough, unless a task that they lack started before them and may have been counted.
create table horizons as
select month, month_from, month_to, least(min(snapshot_at), month_from) as look_back_to
from months
left join (
    select month, snapshot_at
    from times
    where snapshot_at < month_from and not is_empty
    qualify row_number() over (partition by month, cluster order by snapshot_at desc) <= 2
) using (month)
group by month, month_from, month_to;

-- The variable lets DuckDB skip the files that no month looks back to.
set variable earliest = (select min(look_back_to) from horizons);
create view recent as
select *, job_number || coalesce('.' || tasks, '') as job_id
from records
where queue is not null and snapshot_at >= getvariable('earliest');
create view running as
from recent inner join horizons on snapshot_at >= look_back_to and snapshot_at < month_to;

update horizons set look_back_to = least(look_back_to, first_start)
from (
    select month, min(started_at) as first_start
    from (
        select month, min(started_at) as started_at
        from running
        group by month, month_from, cluster, job_number, tasks
        having min(snapshot_at) >= month_from
    )
    group by month
) as newly_seen
where horizons.month = newly_seen.month;
set variable earliest = (select min(look_back_to) from horizons);

create macro half_interval(earlier, later) as least(seconds_between(earlier, later) / 2, 12 * 3600);

-- Only numbers go through the sorts; who ran a task is looked up again at the end.
create table sightings as
with distinct_sightings as (
    select
        month,
        cluster,
        job_id,
        snapshot_at,
        unnest(max({
            cores: job_slots,
            started_at: started_at,
            cpu_total: cpu_seconds,
            labels: hash(user_name, project, department, split_part(queue, '@', 1), job_class, hard_requests),
            place: -(source_segment << 32 | source_line)
        }))
    from running
    group by month, cluster, job_id, snapshot_at
)

select
    distinct_sightings.*,
    month_from,
    previous_at,
    next_at,
    lag(snapshot_at) over task as seen_before_at,
    lag(next_at) over task as missed_at,
    lead(snapshot_at) over task as seen_again_at,
    lag(cpu_total ignore nulls) over task as cpu_before,
    coalesce(lag(hash(cores, labels)) over task = hash(cores, labels), false) as is_alike
from distinct_sightings
inner join times using (month, cluster, snapshot_at)
window task as (partition by month, cluster, job_id order by snapshot_at);

with leading_up as (
    select
        *,
        coalesce(seen_before_at = previous_at, false) as is_continued,
        case
            when is_continued then previous_at
            when started_at is not null then least(
                snapshot_at,
                greatest(started_at, plus_seconds(seen_before_at, half_interval(seen_before_at, missed_at)))
            )
            when previous_at is not null then plus_seconds(snapshot_at, -half_interval(previous_at, snapshot_at))
        end as held_from,
        case
            when cpu_total >= cpu_before and (started_at is null or started_at <= seen_before_at)
                then cpu_total - cpu_before
            else cpu_total
        end as cpu_seconds
    from sightings
    where snapshot_at >= month_from
),

-- Consecutive intervals of a task become one span. One that reaches into the month before stays apart, so that its CPU
-- time is cut in proportion to that interval alone.
numbered as (
    select
        *,
        count(*) filter (not (is_continued and is_alike) or coalesce(after_cut, true)) over (
            partition by month, cluster, job_id order by snapshot_at
        ) as stretch
    from (
        select *, lag(held_from) over (partition by month, cluster, job_id order by snapshot_at) < month_from as after_cut
        from leading_up
        where held_from is not null
    )
),

held as (
    select
        month,
        cluster,
        job_id,
        min(held_from) as held_from,
        max(snapshot_at) as held_to,
        max(cores) as cores,
        sum(cpu_seconds) as cpu_seconds,
        arg_max(place, snapshot_at) as place,
        bool_or(seconds_between(snapshot_at, started_at) > 60) as starts_later
    from numbered
    group by month, cluster, job_id, stretch
    union all by name
    select
        month,
        cluster,
        job_id,
        snapshot_at as held_from,
        plus_seconds(snapshot_at, half_interval(snapshot_at, next_at)) as held_to,
        cores,
        place
    from sightings
    where next_at >= month_from and seen_again_at is distinct from next_at
),

spans as (
    select distinct on (held.month, held.cluster, held.job_id, held_from, held_to)
        'usage' as role,
        held.* exclude (place, starts_later),
        user_name,
        project,
        department,
        split_part(queue, '@', 1) as queue,
        job_class as qos,
        cores * seconds_between(held_from, held_to) as core_seconds,
        count_in(hard_requests[gpu_resource]) as each_gpus,
        job_total(each_gpus, each_gpus, gpus_per, cores) * seconds_between(held_from, held_to) as gpu_seconds,
        case when each_gpus > 0 then model_in(hard_requests[gpu_type_resource]) end as gpu_type,
        gib_in(list_any_value(list_transform(memory_resources, lambda each: hard_requests[each]))) as each_gib,
        job_total(each_gib, each_gib, memory_per, cores) * seconds_between(held_from, held_to) as memory_gib_seconds,
        true as is_estimate,
        case when starts_later then 'starts_after_snapshot' end as code,
        source_id,
        source_file,
        source_line,
        source_segment
    from held
    inner join recent on held.job_id = recent.job_id and -place = (source_segment << 32 | source_line)
    inner join consumables on held.cluster = consumables.cluster
),

failed_captures as (
    select distinct
        'note' as role,
        times.month,
        times.cluster,
        times.snapshot_at as filed_at,
        'empty_snapshot' as code,
        source[1] as source_segment,
        source[2] as source_id,
        source[3] as source_file,
        1 as source_line
    from sightings
    inner join times
        on sightings.month = times.month and sightings.cluster = times.cluster and sightings.previous_at = times.snapshot_at
    where sightings.snapshot_at >= times.month_from and is_empty and seen_before_at is not null
),

repeats as (
    select
        'note' as role,
        month,
        cluster,
        count(*) - count(distinct hash(snapshot_at, job_number, tasks, queue)) as duplicates
    from records
    inner join months on snapshot_at >= month_from and snapshot_at < month_to
    where snapshot_at >= getvariable('earliest')
    group by month, cluster
)

select * exclude (each_gpus, each_gib) from spans
union all by name from failed_captures
union all by name from repeats
