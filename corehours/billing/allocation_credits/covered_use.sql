-- One row per month, group and allocation in `draws` that covers charges.
with added_up as (
    select
        month, group_name, name, holder, unit, turn, remaining,
        round(exact_sum(drawn), 9) as covered,
        -- Money is drawn in whole cents.
        case when unit = 'money' then greatest(round(exact_sum(wanted), 2), covered) else round(exact_sum(wanted), 9) end as used,
        exact_sum(cost) as cost,
        -money(sum(cents)) as amount
    from draws
    where covers
    group by month, group_name, name, holder, unit, turn, remaining
)

select
    * exclude (turn, cost),
    case when covered = 0 then 0 when unit = 'money' then 1 else round(cost / covered, 10) end as unit_price,
    row_number() over (partition by month, group_name order by turn) as draw_order
from added_up
order by month, group_name, draw_order
