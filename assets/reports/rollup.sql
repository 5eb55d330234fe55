with placed_usage as (
    select
        month,
        cluster,
        group_name,
        user_name,
        queue,
        cells,
        hours(core_seconds * part) as core_hours,
        hours(core_seconds * part * is_estimate::int) as estimated_core_hours,
        hours(cpu_seconds * part) as cpu_hours,
        hours(gpu_seconds * part) as gpu_hours,
        hours(node_seconds * part) as node_hours
    from (
        select
            *,
            share_within(started_at, ended_at, placed_from, placed_to) as part
        from usage
        left join placements using (group_name)
        where reaches(started_at, ended_at, placed_from, placed_to)
    )
    group by all
),

placed_jobs as (
    select month, cluster, group_name, user_name, queue, cells, count(*) as jobs
    from jobs
    left join placements using (group_name)
    where ended_at is not null and (placed_from is null or (ended_at >= placed_from and ended_at < placed_to))
    group by all
),

provisional as (
    select (period, cluster) from utilization inner join periods using (month) where is_provisional
),

keyed as (
    select
        figures.*,
        period,
        is_unfinished or (period, figures.cluster) in (from provisional) as is_provisional,
        sum(core_hours) over (partition by period) as period_hours,
        list_transform(getvariable('headings'), lambda heading, place: case heading
            when 'cluster' then figures.cluster
            when 'group_name' then figures.group_name
            when 'user_name' then user_name
            when 'queue' then queue
            else coalesce(cells[place], getvariable('no_row'))
        end) as key
    from (from placed_usage union all by name from placed_jobs) as figures
    inner join periods using (month)
    where figures.cluster = coalesce(getvariable('cluster'), figures.cluster)
)

select
    period,
    key,
    coalesce(exact_sum(core_hours), 0) as core_hours,
    coalesce(exact_sum(estimated_core_hours), 0) as estimated_core_hours,
    exact_sum(cpu_hours) as cpu_hours,
    exact_sum(gpu_hours) as gpu_hours,
    exact_sum(node_hours) as node_hours,
    sum(jobs)::bigint as jobs,
    nullif(count(distinct user_name), 0) as users,
    percent(sum(keyed.core_hours), max(period_hours)) as share_pct,
    bool_or(is_provisional) as is_provisional
from keyed
where group_name = coalesce(getvariable('group_name'), group_name)
group by period, key
order by period, 3 desc, key
