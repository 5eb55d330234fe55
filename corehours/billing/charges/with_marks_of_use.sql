-- Each charge or line, with the marks that `group_hours` and `storage` have for its use, beside any that it was issued with.
with used as (
    select month, cluster, group_name, string_agg(marks, ' ') as marks
    from (from group_hours union all by name from storage)
    group by all
)

select bills.* exclude (marks), concat_ws(' ', bills.marks, used.marks) as marks
from (select *, row_number() over () as place from (from {{ rows }} union all by name select null::varchar as marks where false)) as bills
left join used on (bills.for_month, bills.cluster, bills.group_name) = (used.month, used.cluster, used.group_name)
