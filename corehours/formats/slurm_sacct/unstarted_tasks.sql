-- How many tasks each row such as `5_[2-9%4]` stands for. A task that another export shows further on is taken off it.
-- A range may have a million tasks, so they are counted and never listed.
create macro is_cut_off(job_id) as contains(job_id, '...') or not ends_with(job_id, ']');

create table task_ranges as
select
    month,
    cluster,
    job_id,
    submitted_at,
    bool_or(ended_at is not null) as has_ended,
    split_part(job_id, '_', 1) as array_id,
    dense_rank() over (order by month, cluster, submitted_at, array_id) as task_array
from allocations
where contains(job_id, '_[')
group by month, cluster, job_id, submitted_at;
set variable has_task_ranges = (select count(*) > 0 from task_ranges);

-- Each part between commas, as in `3-9:2`, from its first task to just after its last.
create table range_parts as
with written as (
    select *, regexp_extract(part, '^(\d{1,7})(?:-(\d{1,7}))?(?::(\d{1,7}))?', ['first', 'last', 'step']) as stated
    from (select *, unnest(split(split_part(job_id, '[', 2), ',')) as part from task_ranges)
)
select
    task_array,
    job_id,
    has_ended,
    stated.first::bigint as first_task,
    coalesce(nullif(stated.last, ''), stated.first)::bigint + 1 as end_task,
    greatest(try_cast(stated.step as bigint), 1) as step,
    sum((end_task - first_task + step - 1) // step) over (partition by task_array, job_id) as size
from written
where stated.first <> '' and try_cast(stated.first as bigint) <= try_cast(coalesce(nullif(stated.last, ''), stated.first) as bigint);

-- Between two neighbouring ends of an array's parts, the same parts apply throughout.
create table task_blocks as
select
    *,
    lead(block_from) over (partition by task_array order by block_from) as block_to,
    row_number() over (order by task_array, block_from) as block
from (select distinct task_array, unnest([first_task, end_task]) as block_from from range_parts);

-- So within a block, the row that claims a task repeats with a `period`: 1, unless parts have steps.
create table task_claims as
with applying as (
    select range_parts.*, unnest(range(opening.block, closing.block)) as block
    from range_parts
    inner join task_blocks as opening on range_parts.task_array = opening.task_array and first_task = opening.block_from
    inner join task_blocks as closing on range_parts.task_array = closing.task_array and end_task = closing.block_from
),

periods as (
    select block, list_reduce(list(distinct step), lambda so_far, step: least(lcm(so_far, step), 10000000)) as period
    from applying
    group by block
),

phases as (
    select block, block_from, block_to, period, unnest(range(least(period, block_to - block_from))) as phase
    from periods
    inner join task_blocks using (block)
)

select task_array, job_id, block, period, phase, (block_to - block_from - phase + period - 1) // period as tasks
from phases
inner join applying using (block)
where (block_from + phase - first_task) % step = 0
qualify row_number() over (partition by block, phase order by has_ended desc, is_cut_off(job_id), size, job_id) = 1;

create table counted_ranges as
with on_their_own as (
    select distinct task_array, try_cast(split_part(allocations.job_id, '_', 2) as bigint) as task
    from allocations
    inner join (select distinct month, cluster, submitted_at, array_id, task_array from task_ranges) as arrays
        on (allocations.month, allocations.cluster, allocations.submitted_at, split_part(allocations.job_id, '_', 1))
            = (arrays.month, arrays.cluster, arrays.submitted_at, array_id)
        and allocations.submitted_at is not null
    where getvariable('has_task_ranges') and task is not null
),

in_blocks as (
    select block, task - block_from as place
    from on_their_own
    asof join task_blocks on on_their_own.task_array = task_blocks.task_array and task >= block_from
),

counted as (
    select task_array, job_id, tasks from task_claims
    union all
    select task_array, job_id, -1 from in_blocks inner join task_claims using (block) where place % period = phase
)

select month, cluster, job_id, submitted_at, coalesce(sum(tasks), 0)::bigint as tasks
from task_ranges
left join counted using (task_array, job_id)
group by all;

from counted_ranges
