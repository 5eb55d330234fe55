-- One row per stretch in which a task held slots, from `records` and `snapshots`, plus notes of problems and copies.
-- A month has the time between its snapshots and those before them, so both views hold all earlier months too.
create macro asked(requests, scope, resource) as coalesce(requests[scope || ' ' || resource], requests[resource]);
create macro gpus_asked(requests, resource, per, slots) as
job_total(count_in(asked(requests, 'master', resource)), count_in(asked(requests, 'slave', resource)), per, slots);
create macro gib_asked(requests, scope, resources) as
gib_in(list_any_value(list_transform(resources, lambda each: asked(requests, scope, each))));

-- No one model is named if the master task and the others ask for different ones.
create macro model_asked(requests, resource) as case
    when coalesce(asked(requests, 'master', resource) = asked(requests, 'slave', resource), true)
        then model_in(coalesce(asked(requests, 'master', resource), asked(requests, 'slave', resource)))
end;

create table times as
select
    month,
    month_from,
    cluster,
    snapshot_at,
    bool_and(is_empty) as is_empty,
    min({source_segment: source_segment, source_id: source_id, source_file: source_file}) as source,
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
create view recent as from records where queue is not null and snapshot_at >= getvariable('earliest');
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

-- The few snapshots that may list a task twice. A collision only adds one to them.
create table crowded as
select cluster, snapshot_at
from records
where snapshot_at >= getvariable('earliest')
group by all
having count(*) > list_unique(list(hash(job_number, tasks)));

-- Only numbers go through the sorts; who ran a task is looked up again at the end.
create table task_ids as
select row_number() over () as task, *
from (select distinct month, cluster, job_number, tasks from running);

create table sightings as
with listed as not materialized (
    select
        task,
        running.month,
        running.cluster,
        snapshot_at,
        {
            cores: job_slots,
            started_at: started_at,
            cpu_total: cpu_seconds,
            labels: hash(user_name, project, department, split_part(queue, '@', 1), job_class, hard_requests),
            place: -(source_segment << 32 | source_line)
        } as shown
    from running
    inner join task_ids
        on running.month = task_ids.month and running.cluster = task_ids.cluster
        and running.job_number = task_ids.job_number and running.tasks is not distinct from task_ids.tasks
),

distinct_sightings as (
    select task, month, cluster, snapshot_at, unnest(shown) from listed anti join crowded using (cluster, snapshot_at)
    union all
    select task, month, cluster, snapshot_at, unnest(max(shown))
    from listed semi join crowded using (cluster, snapshot_at)
    group by task, month, cluster, snapshot_at
)

select
    distinct_sightings.* exclude (month, cluster, labels),
    month_from,
    previous_at,
    next_at,
    lag(snapshot_at) over of_task as seen_before_at,
    lag(next_at) over of_task as missed_at,
    lead(snapshot_at) over of_task as seen_again_at,
    lag(cpu_total ignore nulls) over of_task as cpu_before,
    coalesce(lag(hash(cores, labels)) over of_task = hash(cores, labels), false) as is_alike
from distinct_sightings
inner join times using (month, cluster, snapshot_at)
window of_task as (partition by task order by snapshot_at);

create table held as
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

numbered as (
    select
        task, snapshot_at, held_from, cores, cpu_seconds, place,
        seconds_between(snapshot_at, started_at) > 60 as starts_later,
        held_from < month_from as is_cut,
        count(*) filter (not (is_continued and is_alike)) over (partition by task order by snapshot_at) as stretch
    from leading_up
    where held_from is not null
)

-- Consecutive intervals of a task become one span. One that reaches into the month before stays apart, so that its CPU
-- time is cut in proportion to that interval alone.
select
    task,
    min(held_from) as held_from,
    max(snapshot_at) as held_to,
    max(cores) as cores,
    sum(cpu_seconds) as cpu_seconds,
    arg_max(place, snapshot_at) as place,
    bool_or(starts_later) as starts_later
from numbered
group by task, stretch, is_cut
union all by name
select
    task,
    snapshot_at as held_from,
    plus_seconds(snapshot_at, half_interval(snapshot_at, next_at)) as held_to,
    cores,
    place
from sightings
where next_at >= month_from and seen_again_at is distinct from next_at;

-- As a table it is known to be the small side of the join with `recent`.
create table held_tasks as from held inner join task_ids using (task);

with spans as (
    select distinct on (task, held_from, held_to)
        'usage' as role,
        held.* exclude (task, place, starts_later, job_number, tasks),
        held.job_number || coalesce('.' || held.tasks, '') as job_id,
        is_masked,
        user_name,
        project,
        department,
        split_part(queue, '@', 1) as queue,
        job_class as qos,
        cores * seconds_between(held_from, held_to) as core_seconds,
        gpus_asked(hard_requests, gpu_resource, gpus_per, cores) as held_gpus,
        held_gpus * seconds_between(held_from, held_to) as gpu_seconds,
        case when held_gpus > 0 then model_asked(hard_requests, gpu_type_resource) end as gpu_type,
        gib_asked(hard_requests, 'master', memory_resources) as master_gib,
        gib_asked(hard_requests, 'slave', memory_resources) as other_gib,
        job_total(master_gib, other_gib, memory_per, cores) * seconds_between(held_from, held_to) as memory_gib_seconds,
        true as is_estimate,
        asked(hard_requests, 'master', gpu_resource) as master_value,
        asked(hard_requests, 'slave', gpu_resource) as other_value,
        coalesce(
            gpu_doubt(held_gpus, master_value, other_value, gpus_per = 'host' and count_in(other_value) is not null),
            case when starts_later then 'starts_after_snapshot' end
        ) as code,
        {{ SOURCE }}
    from held_tasks as held
    inner join recent
        on -place = (source_segment << 32 | source_line)
        and held.job_number = recent.job_number and held.tasks is not distinct from recent.tasks
    inner join consumables on held.cluster = consumables.cluster
),

failed_captures as (
    select distinct
        'note' as role,
        times.month,
        times.cluster,
        times.snapshot_at as filed_at,
        'empty_snapshot' as code,
        source.*,
        1 as source_line
    from sightings
    inner join task_ids using (task)
    inner join times
        on task_ids.month = times.month and task_ids.cluster = times.cluster and sightings.previous_at = times.snapshot_at
    where sightings.snapshot_at >= times.month_from and is_empty and seen_before_at is not null
),

-- One note for the month, and one for the time before it that its snapshots tell of.
masked as (
    select distinct on (month, cluster, filed_at < month_from)
        'note' as role, month, cluster, filed_at, 'names_masked' as code, {{ SOURCE }}
    from (select *, unnest([held_from, held_to]) as filed_at from spans where is_masked)
    inner join months using (month)
    order by filed_at, source_segment, source_line
),

repeats as (
    select 'note' as role, month, cluster, coalesce(sum(copies), 0) as duplicates
    from times
    left join (
        select cluster, snapshot_at, count(*) - count(distinct (job_number, tasks, queue)) as copies
        from records
        semi join crowded using (cluster, snapshot_at)
        where snapshot_at >= getvariable('earliest')
        group by all
    ) using (cluster, snapshot_at)
    where snapshot_at >= month_from and not is_empty
    group by month, cluster
)

select * exclude (is_masked, held_gpus, master_gib, other_gib, master_value, other_value) from spans
union all by name from failed_captures
union all by name from masked
union all by name from repeats
