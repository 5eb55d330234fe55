-- The time in which each span counts.
select *, greatest(counted_from, member_from) as limit_from, least(window_to, member_to) as limit_to from grouped
