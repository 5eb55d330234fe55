-- A record with only JobIDRaw takes the JobID of a copy that has one, which differs for array tasks and components.
create table without_job_id as from submitted where job_id is null;
set variable lacks_job_id = (select count(*) > 0 from without_job_id);

create table given_job_id as
with named as (
    select cluster, job_id, job_id_raw, user_name, submitted_at, started_at, ended_at, cpus
    from submitted
    where job_id is not null and getvariable('lacks_job_id')
),

known as (
    select
        cluster,
        coalesce(job_id_raw, job_id) as job_id_raw,
        submitted_at,
        arg_max(job_id, (started_at is not null, job_id)) as known_id
    from named
    group by all
),

-- Where no export has both ids, tasks that are alike in all else are paired, those that ended last first.
unpaired as (
    select cluster, job_id, null as job_id_raw, user_name, submitted_at, started_at, ended_at, cpus
    from named
    anti join (from named where job_id_raw is not null) using (cluster, job_id, submitted_at)
    where regexp_matches(job_id, '[_+]\d')
    union all
    select cluster, null, job_id_raw, user_name, submitted_at, started_at, ended_at, cpus
    from without_job_id
    anti join known using (cluster, job_id_raw, submitted_at)
),

started as (
    select * exclude (ended_at), max(ended_at) as last_end from unpaired where started_at is not null group by all
),

-- Users tell tasks apart only if both exports name them.
comparable as (
    select * replace (case when bool_and(user_name is not null) over alike then user_name end as user_name)
    from started
    window alike as (partition by cluster, submitted_at, started_at, cpus)
),

ranked as (
    select
        *,
        row_number() over (
            partition by cluster, user_name, submitted_at, started_at, cpus, job_id is null
            order by
                last_end desc nulls first,
                -- An array's last task keeps the array's own number.
                hash(cluster, submitted_at, job_id_raw) in (
                    select hash(cluster, submitted_at, split_part(job_id, '_', 1)) from unpaired where job_id is not null
                ),
                length(coalesce(job_id, job_id_raw)),
                coalesce(job_id, job_id_raw)
        ) as rank
    from comparable
),

pairs as (
    select cluster, submitted_at, max(job_id_raw) as job_id_raw, max(job_id) as paired_id
    from ranked
    group by cluster, user_name, submitted_at, started_at, cpus, rank
),

paired as (
    select cluster, submitted_at, job_id_raw, max(paired_id) as paired_id from pairs group by all
)

select without_job_id.* replace (coalesce(known_id, paired_id, without_job_id.job_id_raw) as job_id)
from without_job_id
left join known using (cluster, job_id_raw, submitted_at)
left join paired using (cluster, job_id_raw, submitted_at);
drop table without_job_id;

from submitted where job_id is not null
union all by name
from given_job_id
