-- Each row of the charges, their lines, the journal or the owners' shares, placed in time for the roll-up.
-- It is added up under the month of its bill, and goes where its group stood at the end of the month that it is for.
select
    * rename (is_provisional as is_open, is_partial as was_partial),
    last_day((month || '-01')::date) as day,
    plus_seconds((last_day(({{ for_month }} || '-01')::date) + 1)::timestamptz, -1) as placed_at
from {{ bills }}
semi join months using (month)
