-- One row per snapshot in `segments`, also for one that lists nothing.
select cluster, to_timestamp(covered[1]) as snapshot_at, records = 0 as is_empty, source_id, source_file, source_segment
from segments, unnest(covers) as _ (covered)
