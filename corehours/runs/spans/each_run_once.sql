-- One span per run in a job log's `staged` records: copies are dropped, and the defaults of all job logs filled in.
-- `staged` is the result of the format's own spans.sql. labelled.sql reads this as `reduced`.

create view copies with (defer_binding) as
with complete as (
    -- Where only ended jobs are logged, one with neither a start nor an end was given up, and nothing says when.
    select *, getvariable('has_only_ended_jobs') and started_at is null and ended_at is null as has_lost_its_end
    from (from staged union all by name from all_span_columns)
),

timed as (
    select * exclude (has_lost_its_end) replace (
        coalesce(role, 'run') as role,
        case when not has_lost_its_end then waiting_since end as waiting_since,
        case when has_lost_its_end then coalesce(is_failed, true) else is_failed end as is_failed,
        coalesce(held_from, started_at) as held_from,
        case when started_at is not null then coalesce(held_to, ended_at) end as held_to
    )
    from complete
),

lasting as (
    select * replace (coalesce(wall_seconds, seconds_between(held_from, held_to), 0) as wall_seconds) from timed
)

select
    * replace (
        (hash(month, cluster, run_key) >> 1)::bigint as run_id,
        coalesce(ended_at, held_to, submitted_at) as filed_at,
        case when gpu_type is null and typed_gpus is not null
            then array_to_string(list_sort(regexp_extract_all(typed_gpus, '([^,=]+)=', 1)), '+') else gpu_type
        end as gpu_type,
        {%- for each in OTHER_HELD_MEASURES %}
        case when role = 'run' then {{ each.held.name }} * wall_seconds end as {{ each.stored_as }},
        {%- endfor %}
        case when role = 'run' then cores * wall_seconds else 0 end as core_seconds
    ),
    (source_segment << 36) + source_line as place, -- one number, in the order of reading
    -- Negative, so that it never equals a run_id. A format whose runs share ids and starts sets `may_share_start`.
    case when role = 'run' and started_at is not null and getvariable('may_share_start') is not true
        then -(hash(month, cluster, job_id, submitted_at, started_at) >> 1)::bigint
    end as start_id,
    case
        when role = 'run' and held_to > held_from and cores is null then 'run_without_cores'
        when cores not between 0 and 1e8 or gpus not between 0 and 1e7 then 'implausible_count'
        when wall_seconds not between 0 and 3 * 365.25 * 86400 or held_to < held_from or held_from < '1990-01-01'
            then 'implausible_wall_time'
    end as fault
from lasting;

-- In most months every run is read once, and `has_repeats` and `has_conflicting_duplicates` spare the steps below their reading.
-- A format that can rule out repeats from its records alone sets `may_repeat`, which spares even the search for them.
-- Each step is a statement of its own, so that it has all the memory, and can spill to disk.
create table no_copies as from copies limit 0;
-- Unlike a filter, this spares DuckDB the planning too.
create macro copies_if(condition) as table from query_table(if(condition, 'copies', 'no_copies'));

set variable has_repeats = (
    select count(*) > 0
    from (
        select id
        from (select unnest([run_id, start_id]) as id from copies_if(getvariable('may_repeat') is not false))
        group by id
        having count(id) > 1
    )
);

-- Overlapping extracts mostly hold equal copies. Those are told apart by a few numbers, which need little memory.
create table versions as
with lines as (
    select
        run_id,
        start_id,
        hash(*columns(* exclude (place, {{ SOURCE }})), shifted(run_key::varchar)) as content,
        place,
        count(*) as on_line
    from copies_if(getvariable('has_repeats'))
    group by run_id, start_id, content, place
)
select
    run_id,
    start_id,
    min(place) as first_place,
    sum(on_line)::bigint as times_read,
    max(on_line) > 1 as shares_a_line -- as in JSON; then no place tells the copies apart
from lines
group by run_id, start_id, content;

create table conflicting_runs as
with shared_starts as (
    select start_id from versions group by start_id having count(start_id) > 1
)
select run_id from versions group by run_id having count(*) > 1 or bool_or(shares_a_line)
union
select run_id from versions semi join shared_starts using (start_id);
set variable has_conflicting_duplicates = (select count(*) > 0 from conflicting_runs);

create table once_each as
select run_id, first_place, times_read - 1 as other_copies
from versions
anti join conflicting_runs using (run_id)
where times_read > 1;
drop table versions;

-- Copies that differ, and runs that share their start, are compared field by field.
create table conflicting_copies as from copies_if(getvariable('has_conflicting_duplicates')) semi join conflicting_runs using (run_id);

create table best_copies as
select rowid as best_copy, count(*) over run - 1 as other_copies
from conflicting_copies
window run as (partition by month, cluster, run_key)
qualify row_number() over (
    run order by
        fault is not null,
        ended_at is null,
        core_seconds desc,
        tasks desc nulls first,
        list_count([
            {% for each in OTHER_READ_MEASURES %} {{ each.in_jobs.name }}::varchar, {% endfor %}
            {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
            user_name, unix_group, department, user_group, hosts,
            eligible_at::varchar, time_limit_seconds::varchar, peak_memory_gib::varchar
        ]) desc,
        started_at, ended_at, cores, user_name, unix_group, project, account, department, user_group,
        {% for each in OTHER_READ_MEASURES %} {{ each.in_jobs.name }}, {% endfor %}
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
        job_id, submitted_at, held_from, left_out, is_failed, typed_gpus,
        hosts, eligible_at, time_limit_seconds, peak_memory_gib, waiting_since nulls first,
        requested_gpu_type, requested_gpus, requested_cores, place
) = 1;

create macro differs(x) as min(x) < max(x);
create table disputed as
select month, cluster, run_key, true as is_disputed
from conflicting_copies
where ended_at is not null
group by month, cluster, run_key
having differs(ended_at) or differs(held_from) or differs(core_seconds) or differs(user_name)
    or differs(unix_group) or differs(project) or differs(account) or differs(user_group);

create table chosen as
select conflicting_copies.* replace (other_copies as duplicates), is_disputed and ended_at is not null as is_disputed
from conflicting_copies
inner join best_copies on conflicting_copies.rowid = best_copy
left join disputed using (month, cluster, run_key);

with doubted as (
    select * exclude (is_disputed) replace (
        case
            when is_disputed then getvariable('when_copies_disagree')
            when start_id is not null and ended_at > min(ended_at) over (
                partition by month, cluster, role, job_id, submitted_at, started_at
            ) then 'runs_differ_in_end'
            else code
        end as code
    )
    from chosen
),

once as (
    select copies.* replace (other_copies as duplicates)
    from copies
    anti join conflicting_runs using (run_id)
    left join once_each using (run_id)
    where first_place is null or place = first_place
    union all by name
    from doubted
)

select * exclude (run_key, start_id, place, fault) replace (
    case when fault is null then role else 'note' end as role,
    case when fault is null and left_out is null and held_to is not null then held_from end as held_from,
    case when fault is null and left_out is null then held_to end as held_to,
    {%- for each in OTHER_READ_MEASURES %}
    case when {{ each.stored_as }} between 0 and 1e15 then {{ each.stored_as }} end as {{ each.stored_as }},
    {%- endfor %}
    case when requested_cores between 0 and 1e8 then requested_cores end as requested_cores,
    case when requested_gpus between 0 and 1e7 then requested_gpus end as requested_gpus,
    case when time_limit_seconds > 0 then time_limit_seconds end as time_limit_seconds,
    coalesce(fault, code, case when role = 'run' and cores = 0 and wall_seconds > 0 and left_out is null then 'processors_missing' end)
        as code
)
from once
