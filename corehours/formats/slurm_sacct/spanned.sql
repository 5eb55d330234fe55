-- `sacct --truncate` cuts a run into slices with one key. Slices that meet or overlap become one run again, and others stay apart.
create table keyed as
with slices as (
    select
        cluster,
        run_key,
        started_at,
        max(seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds)) as until,
        arg_max_null(
            {ended_at: ended_at, state: state, seconds: elapsed_seconds},
            (seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds), ended_at is not null)
        ) as latest,
        max(elapsed_seconds) as most_seconds
    from believed
    where started_at >= submitted_at
    group by all
),

spaced as (
    select *, seconds_between(lag(until) over run, started_at) as apart, until > lag(until) over run as goes_further
    from slices
    where until > started_at
    window run as (partition by cluster, run_key order by started_at)
),

chained as (
    select *, count(case when apart > 1 then 1 end) over (run order by started_at) as chain
    from spaced
    window run as (partition by cluster, run_key)
    qualify bool_and(goes_further) over run
),

rejoined as (
    select
        cluster,
        run_key,
        started_at,
        chain,
        chain < max(chain) over (partition by cluster, run_key) as has_later_chain,
        min(started_at) over own as first_start,
        arg_max(latest, started_at) over own as last_slice,
        -- No slice takes away from another.
        greatest(sum(latest.seconds + least(apart, 0)::bigint) over own, max(most_seconds) over own) as all_seconds,
        min(apart) over own < 0 as has_overlapping_slices
    from chained
    window own as (partition by cluster, run_key, chain)
)

select believed.* replace (
    (run_key[1], concat(run_key[2], '/' || nullif(chain, 0)), run_key[3]) as run_key,
    coalesce(first_start, started_at) as started_at,
    case when chain is null then ended_at else last_slice.ended_at end as ended_at,
    case when chain is null then state else last_slice.state end as state,
    case when chain is null then elapsed_seconds else all_seconds end as elapsed_seconds,
    -- These are not cut, so every slice has those of the whole run.
    case when has_later_chain then 0 * total_cpu_seconds else total_cpu_seconds end as total_cpu_seconds,
    case when has_later_chain then 0 * energy_joules else energy_joules end as energy_joules
),
    has_overlapping_slices,
    chain > 0 as is_later_slice
from believed
left join rejoined using (cluster, run_key, started_at);
drop table keyed_copies;

{% set borrowed = [
    "slurm_cluster", "user_name", "uid", "account", "unix_group", "partition", "qos", "reservation", "wckey",
    "eligible_at", "time_limit_seconds", "node_list", "nodes", "gpus", "typed_gpus", "billing", "alloc_mem_bytes",
    "req_mem_bytes", "req_cpus", "req_gpus", "req_typed_gpus"
] -%}

-- Each copy gets the columns that only other exports had.
create table compared as
with of_run as (
    select
        cluster,
        run_key,
        {%- for name in borrowed %}
        max("{{ name }}") as known_{{ name }},
        {%- endfor %}
        max(peak_memory_bytes) as largest_peak
    from keyed
    where started_at is not null or ended_at is not null
    group by all
),

-- These change while a job runs, so only a copy with the same end can give them.
of_end as (
    select
        cluster,
        run_key,
        ended_at as known_end,
        max(state) as known_state,
        max(elapsed_seconds) as known_elapsed,
        max(energy_joules) as most_energy,
        max(total_cpu_seconds) as most_cpu
    from keyed
    group by all
),

-- An export has only the steps that overlap its window, and its TotalCPU adds up only those.
steps as (
    select keyed.cluster, run_key, max(step.total_cpu_seconds) as cpu_seconds
    from keyed
    join parsed as step using (source_segment, job_index)
    where step.is_step and step.total_cpu_seconds > 0
        and not ends_with(coalesce(step.job_id, step.job_id_raw), '.+') -- its name was cut short
    group by keyed.cluster, run_key, split_part(coalesce(step.job_id, step.job_id_raw), '.', 2)
),

of_steps as (
    select cluster, run_key, exact_sum(cpu_seconds) as steps_cpu from steps group by all
)

select
    keyed.* replace (
        {%- for name in borrowed %}
        coalesce("{{ name }}", known_{{ name }}) as "{{ name }}",
        {%- endfor %}
        coalesce(state, known_state) as state,
        coalesce(elapsed_seconds, known_elapsed) as elapsed_seconds,
        most_energy as energy_joules,
        largest_peak as peak_memory_bytes,
        case when most_cpu is not null then greatest(most_cpu, steps_cpu) end as total_cpu_seconds
    )
from keyed
left join of_run using (cluster, run_key)
left join of_steps using (cluster, run_key)
join of_end on keyed.cluster = of_end.cluster and keyed.run_key = of_end.run_key
    and ended_at is not distinct from known_end;
drop table keyed;
drop table recurring;

with everything as (
    select *, (slurm_cluster, coalesce(job_id_raw, job_id), submitted_at) as run_key
    from allocations
    where hash(month, cluster, job_id) not in (select hash(month, cluster, job_id) from compared)
    union all by name
    from compared
)

select
    *,
    seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds) as held_to,
    coalesce(elapsed_seconds, seconds_between(started_at, held_to) - coalesce(suspended_seconds, 0)) as ran_seconds,
    -- After a resize, Submit is the moment of the resize, while Start and Elapsed still cover the whole job.
    coalesce(started_at < submitted_at and submitted_at <= held_to, false) as is_resized,
    case when is_resized then submitted_at else started_at end as held_from
from everything
