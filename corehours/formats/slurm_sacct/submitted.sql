-- A record with no Submit takes that of a copy that has one, and is counted in that copy's month. Without such a copy
-- it is `is_undated`, and the moment at which it began to hold cores stands in for Submit in its key.
create view any_month as
select parsed.* replace (coalesce(named_cluster, cluster) as cluster)
from parsed
left join scheduler_names on slurm_cluster = scheduler_name
where not is_step;

create table without_submit as
with bare as (
    select *, coalesce(job_id, job_id_raw) as id from any_month where submitted_at is null
),

resizes as (
    select distinct cluster, id, started_at, ended_at as resized_at from bare where state = 'RESIZING'
),

begun as (
    select bare.*, coalesce(resized_at, bare.started_at, ended_at) as began_at
    from bare
    asof left join resizes
        on bare.cluster = resizes.cluster and bare.id = resizes.id and bare.started_at = resizes.started_at
        and coalesce(ended_at, 'infinity') > resized_at
)

-- A pending record has no time at all, and goes with the job's last run.
select * exclude (id) replace (coalesce(began_at, max(began_at) over (partition by cluster, id)) as began_at)
from begun;
set variable lacks_submit = (select count(*) > 0 from without_submit);

create table given_submit as
with dated as (
    select
        cluster,
        slurm_cluster,
        unnest([job_id, job_id_raw]) as id,
        case when started_at is null then ended_at else greatest(started_at, submitted_at) end as began_at,
        ended_at,
        submitted_at
    from any_month
    where submitted_at is not null and getvariable('lacks_submit')
),

-- A start that was worked out from End and Elapsed is too late if the job was suspended, so an equal end counts too.
found as (
    select bare.row, arg_min(dated.submitted_at, (bare.began_at <> dated.began_at, dated.submitted_at)) as known_submit
    from (select rowid as row, *, unnest([job_id, job_id_raw]) as id from without_submit) as bare
    join dated using (cluster, id)
    where (bare.began_at = dated.began_at or bare.ended_at = dated.ended_at)
        and coalesce(bare.slurm_cluster = dated.slurm_cluster, true)
    group by all
),

-- An array task has two numbers. If each export has only one, all else must show that it is the same task.
alike as (
    select bare.row, min(other.submitted_at) as known_submit
    from (select rowid as row, * from without_submit) as bare
    join any_month as other using (cluster, started_at, cpus)
    where other.submitted_at is not null and getvariable('lacks_submit')
        and (bare.job_id is null) <> (other.job_id is null) and (bare.job_id_raw is null) <> (other.job_id_raw is null)
        and regexp_matches(coalesce(bare.job_id, other.job_id), '[_+]\d')
        and coalesce(bare.ended_at = other.ended_at, true) and coalesce(bare.user_name = other.user_name, true)
    group by all
),

matched as (
    from found union all from alike anti join found using (row)
)

select
    without_submit.* exclude (began_at) replace (coalesce(known_submit, began_at) as submitted_at),
    case when known_submit is null then true end as is_undated,
    month
from without_submit
left join matched on without_submit.rowid = matched.row
inner join months on lies_in(known_submit, month_from, month_to);
drop table without_submit;

select * exclude (
    -- Later steps hold whole months in memory, and need none of these.
    is_step, opens_export, gid, cancelled_by_uid, exit_code, exit_signal, cpu_time_raw_seconds, user_cpu_seconds,
    system_cpu_seconds, max_rss_bytes, req_tres, alloc_tres, job_name, other_fields, month_from, month_to
) replace (
    -- Without ReqTRES, what the job held is the best guess.
    case when req_tres is null then gpus else req_gpus end as req_gpus,
    case when req_tres is null then typed_gpus else req_typed_gpus end as req_typed_gpus
)
from (from records where not is_step and submitted_at is not null union all by name from given_submit)
