-- The values of each dimension that a cluster's billed usage has had.
select cluster, dimension, list(distinct value) filter (value is not null) as seen
from splits
semi join priced using (month, cluster, group_name)
group by all
