-- Each span of `reserved_idle`, as a kind of its own. The next script reads this as `ungrouped`.
select * replace ((hash(*columns(*), shifted(cluster), shifted(reservation), shifted(account)) >> 1)::bigint as span_kind)
from reserved_idle
