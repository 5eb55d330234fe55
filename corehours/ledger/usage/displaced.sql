-- Each span in `windowed`, with the limits of the time in which better evidence displaces it.
select *, greatest(window_from, member_from) as limit_from, least(counted_from, member_to) as limit_to from windowed
