-- One row per charge of an open month in `owed`, marked if its month is `unbilled` or one of `partial_months`.
select
    owed.* exclude (rounded_with, is_unpriced) replace (
        case when owed.month in (from unbilled) then concat_ws('; ', 'Not billed: before the first closed month', note)
            else note end as note
    ),
    true as is_provisional,
    partial_months.month is not null as is_partial
from owed
left join partial_months
    on owed.month = partial_months.month and for_month = owed.month and owed.cluster = partial_months.cluster
order by group_name, kind desc, for_month, owed.cluster, amount, note
