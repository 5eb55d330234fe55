-- One row per month, group and allocation in `draws` that covers charges.
-- Its flags are those of the group's own use, and of all that drew on the allocation up to the month's end.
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
),

doubts as (
    select
        month, group_name, turn, false as is_partial,
        estimated & bits > 0 as is_estimate, too_low & bits > 0 as is_undercounted, too_high & bits > 0 as is_overcounted
    from (select *, bits_of(unit) as bits from added_up)
    inner join unmarked using (month, group_name)
    union all
    select month, added_up.group_name, turn, is_partial, is_estimate, is_undercounted, is_overcounted
    from added_up
    inner join budget_history as budget
        on (budget.name, budget.unit, budget.group_name) = (added_up.name, added_up.unit, if(holder = '*', added_up.group_name, holder))
    where month between strftime(day, '%Y-%m') and strftime(ends_on, '%Y-%m')
)

select
    * exclude (turn, cost),
    case when covered = 0 then 0 when unit = 'money' then 1 else round(cost / covered, 10) end as unit_price,
    row_number() over (partition by month, group_name order by turn) as draw_order
from added_up
left join (select month, group_name, turn, bool_or(columns('^is_')) from doubts group by all) using (month, group_name, turn)
