-- One row per file of spans in `result` and month that it bears on, with a digest of what it holds for that month.
-- So a change that lies outside a month leaves it alone.
with placed as (
    select
        month,
        digest,
        least(held_from, filed_at) as first_at,
        greatest(held_to, filed_at) as last_at,
        first_at is null or coalesce(first_at >= month_from and last_at < month_to, false) as is_inside
    from result
    inner join months using (month)
    where role <> 'note'
),

-- Most spans lie inside the file's own month, and are added up here. The others keep their times.
bundled as (
    select
        month,
        case when not is_inside then first_at end as reaches_from,
        case when not is_inside then last_at end as reaches_to,
        sum(digest) as digest
    from placed
    group by all
)

select month, case when reaches_from is null then month else calendar_month end as reached, sum(digest) as digest
from bundled
left join calendar on reaches_from < calendar_to and reaches_to >= calendar_from
group by all
