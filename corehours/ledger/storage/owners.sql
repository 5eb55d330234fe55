-- One row per month and owner in `counted`, as a kind of span. The next script reads this as `ungrouped`.
select distinct month, cluster, 'storage_quotas' as format, user_name, group_name as account, group_name as listed_name
from counted
inner join (select distinct month, cluster, read_from from known_days) using (cluster, read_from)
union all by name
from all_span_columns
