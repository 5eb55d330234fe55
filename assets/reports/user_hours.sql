with counted as (
    select
        cluster,
        group_name,
        user_name,
        hours(core_seconds) as core_hours,
        hours(core_seconds * is_estimate::int) as estimated_core_hours,
        hours(cpu_seconds) as cpu_hours,
        hours(gpu_seconds) as gpu_hours,
        hours(node_seconds) as node_hours
    from usage
    group by all
    union all by name
    select cluster, group_name, user_name, count(*) as jobs from jobs where ended_at is not null group by all
)

select
    getvariable('month') as month,
    cluster,
    group_name,
    user_name,
    coalesce(max(core_hours), 0) as core_hours,
    coalesce(max(estimated_core_hours), 0) as estimated_core_hours,
    max(cpu_hours) as cpu_hours,
    max(gpu_hours) as gpu_hours,
    max(node_hours) as node_hours,
    coalesce(max(jobs), case when has_job_log then 0 end) as jobs,
    coalesce(is_provisional, true) as is_provisional
from counted
left join clusters using (cluster)
group by cluster, group_name, user_name, has_job_log, clusters.is_provisional
order by cluster, group_name, core_hours desc, user_name
