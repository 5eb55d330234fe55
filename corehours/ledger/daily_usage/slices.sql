-- One row per part of a day in `days`, cut at `day_cuts`, `changes` and the edges of `uncovered` time.
-- There a breakdown, the capacity or the coverage changes.
create table day_parts as
with cuts as (
    select cut_at from day_cuts
    union
    select changed_at from changes
    union
    select unnest([uncovered_from, uncovered_to]) from uncovered
),

starts as (
    select month, day, day_from as slice_from, day_to from days
    union
    select days.month, day, cut_at, day_to
    from days
    inner join cuts on cut_at >= day_from and cut_at < day_to
)

select month, day, slice_from, coalesce(lead(slice_from) over (partition by day order by slice_from), day_to) as slice_to
from starts;

from day_parts
