-- One row per charge of an open month in `owed`, marked if its month is `unbilled` or one of `partial_months`.
select
    owed.* exclude (rounded_with, is_unpriced) replace (
        case when owed.month in (from unbilled) then concat_ws('; ', 'Not billed: before the first closed month', note)
            else note end as note
    ),
    true as is_provisional,
    partial_months.month is not null as is_partial,
    coalesce(kind = 'usage' and regexp_matches(hours.marks, '\b(core|gpu)_hours[≥≤]*≈'), false) as is_estimate
from owed
left join (select month, cluster, group_name, marks from group_hours) as hours
    on owed.month = hours.month and owed.cluster = hours.cluster and owed.group_name = hours.group_name
left join partial_months
    on owed.month = partial_months.month and for_month = owed.month and owed.cluster = partial_months.cluster
order by owed.group_name, kind desc, for_month, owed.cluster, amount, note
