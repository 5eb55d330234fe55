-- One row per period and breakdown of the lines in `placed`. Only quantities of one measure add up.
select
    period,
    breakdown,
    case when count(distinct measure) = 1 then exact_sum(if(measure is null, null, quantity)) end as quantity,
    case when count(distinct measure) = 1 then exact_sum(if(measure is null, null, placed.quantity * coalesce(factor, 1))) end
        as weighted_quantity,
    sum(amount) as amount
from placed
group by period, breakdown
