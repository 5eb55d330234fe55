-- Each charge or line, with the marks that `group_hours` has for its hours, beside any that it was issued with.
select
    bills.* exclude (marks),
    concat_ws(' ', bills.marks, hours.marks) as marks
from (select *, row_number() over () as place from (from {{ rows }} union all by name select null::varchar as marks where false)) as bills
left join (select month, cluster, group_name, string_agg(marks, ' ') as marks from group_hours group by all) as hours
    on (bills.for_month, bills.cluster, bills.group_name) = (hours.month, hours.cluster, hours.group_name)
