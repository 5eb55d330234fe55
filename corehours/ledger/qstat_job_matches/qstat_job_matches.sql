-- From `spans`, one row per month and user in snapshots, with the logged Unix group, and one per task still running.
with sightings as not materialized (
    select spans.*, latest_snapshot_at
    from spans
    inner join clusters_with_both using (cluster)
    where evidence = 'snapshots' and role = 'usage'
),

runs as not materialized (
    select spans.*
    from spans
    inner join clusters_with_both on spans.cluster = clusters_with_both.cluster and format = log_format
    where role = 'run'
),

logged_groups as (
    select cluster, user_name, unix_group, min(filed_at) as first_at, max(filed_at) as last_at
    from runs
    inner join calendar on filed_at >= calendar_from and filed_at < calendar_to
    where unix_group is not null
    group by cluster, user_name, unix_group, calendar_month
),

-- The group in the user's latest record up to that month, else in the earliest.
unix_groups as (
    select
        cluster,
        month,
        user_name,
        coalesce(max((last_at, unix_group)) filter (last_at < month_to), min((first_at, unix_group)))[2]
            as logged_unix_group
    from (
        select distinct cluster, user_name, calendar_month as month, calendar_to as month_to
        from sightings
        inner join calendar on held_from < calendar_to and held_to >= calendar_from
    )
    inner join logged_groups using (cluster, user_name)
    group by cluster, month, user_name
),

latest_tasks as (
    select distinct cluster, job_id, latest_snapshot_at from sightings where held_to = latest_snapshot_at
),

-- Some versions log a job that is no array as task 1.
last_records as (
    select latest_tasks.cluster, latest_tasks.job_id, max(runs.ended_at) as ended_at
    from latest_tasks
    inner join runs
        on latest_tasks.cluster = runs.cluster
            and split_part(latest_tasks.job_id, '.', 1) = split_part(runs.job_id, '.', 1)
    where latest_tasks.job_id in (runs.job_id, split_part(runs.job_id, '.', 1))
    group by all
),

-- An earlier attempt has a record of its own, so the estimate begins where that ended.
running as (
    select
        sightings.cluster,
        sightings.job_id,
        latest_snapshot_at,
        min(greatest(held_from, last_records.ended_at)) as since
    from sightings
    semi join latest_tasks using (cluster, job_id)
    left join last_records using (cluster, job_id)
    where last_records.ended_at is null or last_records.ended_at < held_to
    group by all
)

from unix_groups
union all by name
select calendar_month as month, cluster, job_id, since
from running
inner join calendar on since < calendar_to and latest_snapshot_at >= calendar_from
order by all
