-- One row per period and breakdown of `placed`: the most owned in one month, and the hours entitled to and used.
with by_month as (
    select
        period,
        breakdown,
        month,
        sum(owned) as owned,
        exact_sum(entitled_hours) as entitled_hours,
        exact_sum(used_hours) as used_hours,
        bool_or(is_upper_bound) as is_upper_bound,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial or was_partial) as is_partial
    from placed
    group by all
)

select
    period,
    breakdown,
    max(owned) as owned,
    exact_sum(entitled_hours) as entitled_hours,
    exact_sum(used_hours) as used_hours,
    percent(exact_sum(by_month.used_hours), exact_sum(by_month.entitled_hours)) as used_pct,
    bool_or(is_upper_bound) as is_upper_bound,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from by_month
group by period, breakdown
