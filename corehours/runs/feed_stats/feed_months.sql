-- One row per feed, month of `bundled` spans and month that they reach, plus a row of counts per feed and month.
with reached as (
    select
        bundled.*,
        coalesce(calendar_month, month) as reached_month,
        is_inside or reaches(since, until, calendar_from, calendar_to) and since is not null as is_held_then
    from bundled
    left join calendar on reaches_from < calendar_to and reaches_to >= calendar_from
    where role <> 'note' and (is_inside or calendar_month is not null)
)

select
    month,
    cluster,
    format,
    reached_month,
    bool_or(role = 'run') as has_runs,
    count(*) filter (role in ('run', 'usage') and is_used and is_held_then) > 0 as has_usage,
    count(*) filter (role = 'capacity' and is_held_then) > 0 as has_capacity,
    sum(digest)::varchar as digest
from reached
group by all
union all by name
select
    month,
    cluster,
    format,
    coalesce(sum(duplicates), 0) as duplicates,
    sum(rejected) as rejected,
    sum(running) as running,
    sum(problems_digest)::varchar as problems_digest,
    sum(case when role = 'subtask' then digest end)::varchar as subtasks_digest
from bundled
group by all
order by all
