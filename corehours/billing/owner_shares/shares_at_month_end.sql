-- Each row of `owner_shares`, placed at the end of its month for the roll-up.
select
    owner_shares.* exclude (is_provisional, is_partial),
    last_day((month || '-01')::date) as day,
    plus_seconds(month_to, -1) as placed_at
from owner_shares
inner join months using (month)
