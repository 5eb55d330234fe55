-- One row per row of a table of jobs in `keyed`, as a run.
with compared as (
    select *, abs(wall_seconds - seconds_between(started_at, ended_at)) as discrepancy
    from keyed
    left join repeats using (source_segment, source_line)
    left join look_alikes using (source_segment, source_line)
)

select
    month,
    cluster,
    (
        if(known_id is null, start_key, (known_id, shifted(known_id), epoch_us(started_at) // 1000000, null)),
        end_key,
        case when has_holdings and known_id is null then holding end,
        coalesce(known_occurrence, occurrence, 1)
    ) as run_key,
    coalesce(job_id, known_id) as job_id,
    user_name,
    account,
    project,
    queue,
    qos,
    state,
    submitted_at,
    eligible_at,
    started_at,
    ended_at,
    coalesce(eligible_at, submitted_at) as waiting_since,
    cores as requested_cores,
    gpus as requested_gpus,
    case when gpus > 0 then lower(gpu_type) end as requested_gpu_type,
    case when started_at is not null then wall_seconds end as wall_seconds,
    case when started_at is null then 0 else cores end as cores,
    case when started_at is not null then gpus end as gpus,
    case when started_at is not null then requested_gpu_type end as gpu_type,
    case when started_at is not null then nullif(nodes, 0) end as nodes,
    case when started_at is not null then memory_gib end as memory_gib,
    cpu_seconds,
    case
        when regexp_matches(state, '^(completed?|succe(ss|eded)|done|finished)$', 'i') then false
        when regexp_matches(state, 'fail|cancel|error|killed|time_?out|out_of_memory|evicted|preempted', 'i') then true
    end as is_failed,
    case
        when ends_later then 'runs_differ_in_end'
        when has_fewer_owners then 'owners_differ'
        when is_shifted then 'zones_differ'
        when discrepancy > 60 then 'wall_time_differs'
    end as code,
    case when code = 'wall_time_differs' then discrepancy * compared.cores / 3600 end as core_hours_at_stake,
    {{ SOURCE }}
from compared
