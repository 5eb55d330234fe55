-- Each row of `labelled`. The few that are not all inside their dedupe time's month say from when to when they reach.
with bounded as (
    select
        *,
        least(held_from, filed_at) as first_at,
        greatest(held_to, filed_at) as last_at,
        role = 'note' or first_at is null or coalesce(first_at >= month_from and last_at < month_to, false) as is_inside
    from labelled
    inner join months using (month)
)

select *, case when not is_inside then first_at end as reaches_from, case when not is_inside then last_at end as reaches_to
from bounded
