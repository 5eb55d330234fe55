create macro seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds) as coalesce(
    ended_at, plus_seconds(started_at, least(coalesce(elapsed_seconds + coalesce(suspended_seconds, 0)::double, 0), 1e9))
);

-- What follows compares a job's records with each other, and most jobs have only one.
create table recurring as
with recurring_ids as (
    select hash(month, cluster, job_id) as id from allocations group by id having count(*) > 1
)
from allocations
where hash(month, cluster, job_id) in (from recurring_ids);

create table with_keys as
-- A local time in the repeated hour of a clock change has two readings. A copy in epoch seconds settles which.
with exact_times as (
    select
        doubted.source_segment,
        doubted.source_line,
        arg_min(other.submitted_at, (other.started_at is distinct from doubted.started_at, other.submitted_at))
            filter (other.submit_slack_seconds = 0) as exact_submit,
        bool_or(seconds_between(doubted.started_at, other.started_at) = doubted.run_slack_seconds) as is_later
    from recurring as doubted
    join recurring as other using (month, cluster, job_id)
    where doubted.submit_slack_seconds + doubted.run_slack_seconds > 0
        and seconds_between(doubted.submitted_at, other.submitted_at) in (0, doubted.submit_slack_seconds)
    group by all
),

timed as (
    select * replace (
        coalesce(exact_submit, submitted_at) as submitted_at,
        case when is_later then plus_seconds(started_at, run_slack_seconds) else started_at end as started_at,
        case when is_later then plus_seconds(ended_at, run_slack_seconds) else ended_at end as ended_at
    )
    from recurring left join exact_times using (source_segment, source_line)
),

-- An export without JobIDRaw or Cluster borrows them from one that has them, or its jobs would count twice.
fuller_ids as (
    select cluster, job_id, submitted_at, min(job_id_raw) as known_raw, min(slurm_cluster) as known_cluster
    from timed
    semi join (from timed where job_id_raw is null or slurm_cluster is null) using (cluster, job_id, submitted_at)
    group by all
),

-- Local times read in the wrong zone give a job a second key.
shifted as (
    select distinct cluster, job_id, max(submitted_at) as submitted_at, true as is_shifted
    from timed
    where elapsed_seconds > 0
    group by month, cluster, job_id, elapsed_seconds, state, seconds_between(timed.submitted_at, started_at)
    having seconds_between(min(timed.submitted_at), max(timed.submitted_at)) between 900 and 26 * 3600
        and seconds_between(min(timed.submitted_at), max(timed.submitted_at)) % 900 = 0
        and coalesce(state, '') not in ('REQUEUED', 'NODE_FAIL', 'PREEMPTED', 'RESIZING')
)

select
    * exclude (known_cluster, known_raw),
    (coalesce(slurm_cluster, known_cluster), coalesce(job_id_raw, known_raw, job_id), submitted_at) as run_key
from timed
left join fuller_ids using (cluster, job_id, submitted_at)
left join shifted using (cluster, job_id, submitted_at);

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
        ) as latest
    from with_keys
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
        sum(latest.seconds + least(apart, 0)::bigint) over own as all_seconds,
        min(apart) over own < 0 as has_overlapping_slices
    from chained
    window own as (partition by cluster, run_key, chain)
)

select with_keys.* replace (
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
from with_keys
left join rejoined using (cluster, run_key, started_at);
drop table with_keys;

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
