-- One row per month, group and allocation in `allocation_credits`: what it takes off the charges in `priced`.
-- Each takes off what it is worth, but never more than the month's usage charges still come to after refunds.
with rounded as (
    select month, group_name, money(in_cents(sum(cost::hugeint))) as amount
    from priced
    where group_name is not null
    group by month, group_name, cluster
    union all
    select month, group_name, -money(in_cents(sum(cost::hugeint)))
    from priced
    where refunded_job is not null
    group by month, group_name, cluster, refunded_job
),

charged as (
    select month, group_name, greatest(coalesce(sum(amount), 0), 0) as charged from rounded group by all
),

in_turn as (
    select
        * replace (worth::decimal(18, 2) as worth),
        greatest(charged - coalesce(sum(worth::decimal(18, 2)) over earlier, 0), 0) as uncovered
    from allocation_credits
    inner join charged using (month, group_name)
    window earlier as (partition by month, group_name order by draw_order rows between unbounded preceding and 1 preceding)
)

select
    month,
    group_name,
    name,
    holder,
    unit,
    coalesce(used, uncovered::double) as used,
    coalesce(covered, least(worth, uncovered)::double) as covered,
    coalesce(remaining, greatest(worth - uncovered, 0)::double) as remaining,
    unit_price,
    -least(worth, uncovered)::decimal(18, 2) as amount,
    draw_order
from in_turn
order by month, group_name, draw_order
