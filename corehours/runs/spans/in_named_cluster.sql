-- One row per record of the source view, under the cluster that `scheduler_names` gives it.
-- A record that names its cluster belongs to the one whose `scheduler_names` lists that name.
select as_read.* replace (coalesce(named_cluster, cluster) as cluster), {{ column }} as scheduler_name
from {{ source }} as as_read
left join scheduler_names on {{ column }} = scheduler_names.scheduler_name
