-- One row per period and breakdown of the lines in `placed`. Only quantities of one measure add up.
select
    period,
    breakdown,
    case when count(distinct measure) = 1 then exact_sum(if(measure is null, null, quantity)) end as quantity,
    case when count(distinct measure) = 1 then exact_sum(if(measure is null, null, placed.quantity * coalesce(factor, 1))) end
        as weighted_quantity,
    sum(amount) as amount,
    -- An open month's hours also lack those of a cluster whose records are missing.
    bit_or(too_low | if(is_open and is_partial and measure in {{ BITS | list }}, {{ BITS_OF_MARKS.quantity }}, 0)) as too_low,
    bit_or(too_high) as too_high,
    bit_or(estimated) as estimated
from placed
group by period, breakdown
