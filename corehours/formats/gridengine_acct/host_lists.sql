-- The one logged host of each exclusive run in `records`, for formats/host_sizes.sql.
create table exclusive_runs as
select cluster, hostname as hosts, started_at, slots, source_segment, source_line
from records
semi join (from requests where is_exclusive) using (cluster, category)
where started_at is not null and slots > 0 and pe_taskid is null;

from exclusive_runs
