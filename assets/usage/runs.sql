-- From a job log's `staged` records to spans: each run once, with the defaults that all job logs share.

create view copies as
with complete as (
    from staged union all by name from declared
),

timed as (
    select * replace (
        coalesce(role, 'run') as role,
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
        (hash(cluster, run_key) >> 1)::bigint as run_id,
        coalesce(ended_at, held_to, submitted_at) as filed_at,
        case when role = 'part' then 0 else cores * wall_seconds end as core_seconds,
        case when role = 'run' then gpus * wall_seconds end as gpu_seconds,
        case when role = 'run' then nodes * wall_seconds end as node_seconds
    ),
    case when role = 'run' and started_at is not null
        then -(hash(cluster, job_id, submitted_at, started_at) >> 1)::bigint
    end as start_id,
    case
        when role = 'run' and held_to > held_from and cores is null then 'the run does not say how many cores it held'
        when cores not between 0 and 1e8 or gpus not between 0 and 1e7 then 'the count of cores or GPUs is not credible'
        when wall_seconds not between 0 and 3 * 365.25 * 86400 or held_to < held_from or held_from < '1990-01-01'
            then 'the run''s wall time is not credible'
    end as fault
from lasting;

-- Most runs are read once. Only those whose hashes repeat go through the costly steps below.
create table repeats as
select id
from (select unnest([run_id, start_id]) as id from copies)
where id is not null
group by id
having count(*) > 1;
set variable has_repeats = (select count(*) > 0 from repeats);

with marked as not materialized (
    select
        *,
        getvariable('has_repeats') and (run_id in (from repeats) or coalesce(start_id in (from repeats), false))
            as is_repeated
    from copies
),

ranked as (
    select
        *,
        (
            started_at, ended_at, cores, user_name, unix_group, project, account, department, user_group,
            cpu_seconds, gpus, nodes, queue, state, job_id, submitted_at, held_from, left_out, is_failed
        ) as content,
        list_count([
            cpu_seconds::varchar, gpus::varchar, nodes::varchar, user_name, queue, state,
            unix_group, project, account, department, user_group
        ]) as fullness
    from marked
    where is_repeated
),

chosen as (
    select
        * exclude (content, fullness) replace (count(*) over run - 1 as duplicates),
        ended_at is not null and (
            min(ended_at) over finished < max(ended_at) over finished
            or min(held_from) over finished < max(held_from) over finished
            or min(core_seconds) over finished < max(core_seconds) over finished
            or min(user_name) over finished < max(user_name) over finished
            or min(unix_group) over finished < max(unix_group) over finished
            or min(project) over finished < max(project) over finished
            or min(account) over finished < max(account) over finished
            or min(user_group) over finished < max(user_group) over finished
        ) as is_disputed
    from ranked
    window run as (partition by cluster, run_key), finished as (partition by cluster, run_key, ended_at is null)
    qualify row_number() over (
        partition by cluster, run_key
        order by
            fault is not null, ended_at is null, core_seconds desc, fullness desc, content, source_segment, source_line
    ) = 1
),

doubted as (
    select * exclude (is_disputed) replace (
        case
            when is_disputed
                then 'finished copies of job ' || job_id || ' disagree in times, cores or owner; the larger is counted'
                || getvariable('why_copies_differ')
            when role = 'run' and started_at is not null and ended_at > min(ended_at) over (
                partition by cluster, role, job_id, submitted_at, started_at
            )
                then 'two runs of job ' || job_id || ' differ only in their end; both are counted'
            else message
        end as message
    )
    from chosen
),

once as (
    from marked where not is_repeated union all by name from doubted
)

select * exclude (run_key, start_id, is_repeated, fault) replace (
    case when fault is null then role else 'note' end as role,
    case when fault is null and left_out is null and held_to is not null then held_from end as held_from,
    case when fault is null and left_out is null then held_to end as held_to,
    case when cpu_seconds between 0 and 1e15 then cpu_seconds end as cpu_seconds,
    case when fault is not null then 'rejected' when message is not null then 'warning' end as severity,
    coalesce(fault, message) as message
)
from once
