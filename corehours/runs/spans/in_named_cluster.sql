-- A record that names its cluster belongs to the one whose `scheduler_names` lists that name.
select as_read.* replace (coalesce(named_cluster, cluster) as cluster), {{ column }} as scheduler_name
from {{ source }} as as_read
left join scheduler_names on {{ column }} = scheduler_names.scheduler_name
