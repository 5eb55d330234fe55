-- The groups that an allocation for `*` credits in a month, and that a field which users choose has named.
select distinct group_name
from (select for_month as month, group_name from charges where month = $month and for_kind = 'allowance' and amount < 0)
semi join (from covered_use where holder = '*' and amount < 0) using (month, group_name)
semi join (from grouped_kinds where format || ' ' || group_source in $chosen) using (month, group_name)
order by all
