-- Each span of `reserved_idle`, as a kind of its own. The next script reads this as `ungrouped`.
select * replace (
    (md5_number((cluster, reservation, account, held_from)::varchar) >> 65)::bigint as span_kind
)
from reserved_idle
