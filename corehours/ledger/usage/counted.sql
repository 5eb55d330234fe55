-- Each span in `windowed`, with the limits of the time in which it counts.
-- No window crosses the end of a month, so these limits are what cuts a span there. The next script reads it as `to_cut`.
select *, greatest(counted_from, member_from) as limit_from, least(window_to, member_to) as limit_to from windowed
