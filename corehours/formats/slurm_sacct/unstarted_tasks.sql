-- How many tasks each row such as `5_[2-9%4]` stands for. A task that another export shows further on is taken off it.
create table task_ranges as
select month, cluster, job_id, submitted_at, bool_or(ended_at is not null) as has_ended
from allocations
where contains(job_id, '_[')
group by all;
set variable has_task_ranges = (select count(*) > 0 from task_ranges);

create macro tasks_in(job_id) as flatten([
    range(part.first::bigint, coalesce(nullif(part.last, ''), part.first)::bigint + 1, greatest(try_cast(part.step as bigint), 1))
    for part in [
        regexp_extract(each, '^(\d{1,7})(?:-(\d{1,7}))?(?::(\d{1,7}))?', ['first', 'last', 'step'])
        for each in split(split_part(job_id, '[', 2), ',')
    ] if part.first <> ''
]);

create table counted_ranges as
with listed as (
    select *, split_part(job_id, '_', 1) as array_id, len(tasks_in(job_id)) as size, unnest(tasks_in(job_id)) as task
    from task_ranges
),

on_their_own as (
    select month, cluster, split_part(job_id, '_', 1) as array_id, try_cast(split_part(job_id, '_', 2) as bigint) as task, submitted_at
    from allocations
    where getvariable('has_task_ranges') and task is not null
),

claimed as (
    from listed
    anti join on_their_own using (month, cluster, array_id, task, submitted_at)
    qualify row_number() over (partition by month, cluster, array_id, task, submitted_at order by has_ended desc, size, job_id) = 1
)

select month, cluster, job_id, submitted_at, count(task) as tasks
from task_ranges
left join claimed using (month, cluster, job_id, submitted_at)
group by all;

from counted_ranges
