-- One row per run in `spans`, under the month in which it ended, or was last seen.
-- The next script reads this as `ungrouped`.
select spans.* exclude (month), months.month
from spans
inner join months on lies_in(filed_at, month_from, month_to)
where role = 'run'
