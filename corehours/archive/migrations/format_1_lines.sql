-- A month of format 1 has no lines of its own, so each of its charges is one.
select *, true as is_itemised from charge_lines
union all by name
select
    month, cluster, group_name, kind, for_month, for_kind, amount,
    coalesce(note, format('{:,.2f} core-hours', core_hours) || coalesce(format(' and {:,.2f} GPU-hours', gpu_hours), ''))
        as description,
    1.0::double as quantity, amount::double as unit_price, 1.0::double as factor, false as is_itemised
from charges
where month not in (select month from charge_lines)
