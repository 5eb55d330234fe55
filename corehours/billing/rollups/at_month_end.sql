-- Each row of the charges, the journal or the owners' shares, placed at the end of its month for the roll-up.
-- Each is for a whole month, so it goes where its group stood at the month's end.
select bills.* rename (is_provisional as is_open, is_partial as was_partial), last_day((month || '-01')::date) as day, plus_seconds(month_to, -1) as placed_at
from {{ bills }} as bills
inner join months using (month)
