create macro seen_until(started_at, ended_at, elapsed_seconds, suspended_seconds) as coalesce(
    ended_at, plus_seconds(started_at, least(coalesce(elapsed_seconds + coalesce(suspended_seconds, 0)::double, 0), 1e9))
);

-- What follows compares a job's records with each other, and most jobs have only one.
create table repeated_ids as
with ids as (
    select
        unnest([hash(month, cluster, job_id), case when job_id_raw <> job_id then hash(month, cluster, job_id_raw) end]) as id,
        -- A copy in free text may give the same JobIDRaw another JobID.
        unnest([true, has_free_text and ended_at is not null]) as is_compared
    from allocations
)
select id, count_if(is_compared) > 1 as recurs from ids where id is not null group by id having count(*) > 1;
set variable may_repeat = (select count(*) > 0 from repeated_ids);

create table recurring as
with recurring_ids as (
    select id from repeated_ids where recurs
)
from allocations
where getvariable('may_repeat') and (
    hash(month, cluster, job_id) in (from recurring_ids)
    or (has_free_text and ended_at is not null and hash(month, cluster, job_id_raw) in (from recurring_ids))
);

create table keyed_copies as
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

from keyed_copies
