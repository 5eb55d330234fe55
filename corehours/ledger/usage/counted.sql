-- Each span in `grouped`, with the limits of the time in which it counts.
select *, greatest(counted_from, member_from) as limit_from, least(window_to, member_to) as limit_to from grouped
