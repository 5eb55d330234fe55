-- The names in `kinds` and `storage_quotas` of all months. The next script reads this as `ungrouped`.
select distinct 'all' as month, cluster, format, user_name, unix_group, department, user_group, {{ DIMENSIONS | map(attribute="name") | join(", ") }}
from kinds
union all by name
select distinct 'all' as month, cluster, 'storage_quotas' as format, user_name, group_name as account from storage_quotas
