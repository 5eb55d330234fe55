-- Per month and cluster, a row of `usage` hours, one of repeated keys in `jobs`, and one per reason to leave jobs out.
-- Numbers are quicker to compare than text, so `run_id` goes first.
with repeated as (
    select month, cluster
    from jobs
    where run_id in (select run_id from jobs group by run_id having count(*) > 1)
    group by month, cluster, job_id, run_id
    having count(*) > 1
)

select
    month,
    cluster,
    sum_hours(core_seconds) as core_hours,
    sum_hours(part_where(is_reserved_idle, core_seconds)) as reserved_idle_core_hours
from usage
group by all
union all by name
select coalesce(month, 'undated') as month, cluster, count(*) as repeated_keys from repeated group by all
union all by name
select coalesce(month, 'undated') as month, cluster, left_out, count(*) as jobs_left_out
from jobs
where left_out is not null and state is distinct from 'REVOKED' -- which never had hours here
group by all
order by all
