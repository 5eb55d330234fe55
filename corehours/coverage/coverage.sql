-- One row per stretch that one of `feeds` covers.
select cluster, format, to_timestamp(stretch[1]) as started_at, to_timestamp(stretch[2]) as ended_at
from (select cluster, format, unnest(covered) as stretch from feeds)
order by all
