-- One row per feed, month of `spans` and month that they reach, plus a row of counts per feed and month.
with placed as (
    select
        *,
        least(held_from, filed_at) as first_at,
        greatest(held_to, filed_at) as last_at,
        role = 'note' or first_at is null or coalesce(first_at >= month_from and last_at < month_to, false) as is_inside
    from spans
    inner join months using (month)
),

-- Most spans lie inside their dedupe time's month, and are added up here. The others keep their times.
bundled as (
    select
        month,
        cluster,
        format,
        role,
        held_from is not null and core_seconds > 0 as is_used,
        is_inside,
        case when not is_inside then first_at end as reaches_from,
        case when not is_inside then last_at end as reaches_to,
        case when not is_inside then held_from end as since,
        case when not is_inside then held_to end as until,
        sum(duplicates) as duplicates,
        count(case when role = 'run' and started_at is not null and ended_at is null then 1 end) as running,
        count(case when code is not null then case when code in getvariable('rejections') then 1 end end) as rejected,
        sum(case when code is not null then hash(code, detail, core_hours_at_stake, digest) end) as problems_digest,
        sum(case when role = 'subtask' then digest end) as subtasks_digest
    from placed
    group by all
),

reached as (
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
    count(*) filter (role = 'capacity' and is_held_then) > 0 as has_capacity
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
    sum(subtasks_digest)::varchar as subtasks_digest
from bundled
group by all
order by all
