-- Each row of `storage_usage`, placed in time for the roll-up.
select *, held_on as day, started_at as placed_at
from storage_usage
left join (select *, {{ BITS_OF_MARKS.tib_months }} as too_high from counted_twice) using (month, cluster)
left join (select *, {{ BITS_OF_MARKS.tib_months }} as estimated from repeated) using (month, cluster)
