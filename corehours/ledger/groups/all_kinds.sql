-- The names in `kinds` of all months. The next script reads this as `ungrouped`.
select distinct 'all' as month, cluster, format, user_name, unix_group, department, user_group, {{ DIMENSIONS | map(attribute="name") | join(", ") }}
from kinds
