-- A month that was repriced is split afresh, less what its funds have paid. Any other adjustment is split by itself.
with paid as (
    from issued_journal where for_month in (select for_month from settled where repriced_for is not null)
),

totals as (
    select group_name, for_month, sum(amount) as total
    from (select group_name, for_month, amount from charges union all select group_name, for_month, amount from paid)
    where amount is not null
    group by all
),

running as (
    select
        *,
        sum(share_pct::decimal(15, 12)) over (partition by group_name, for_month order by fund) as so_far
    from totals
    inner join shares using (group_name, for_month)
),

-- Rounding the running total loses no cent. What no share covers is left with no fund.
funded as (
    select
        group_name,
        for_month,
        fund,
        money(round(total * so_far) - round(total * (so_far - share_pct::decimal(15, 12)))) as amount
    from running
)

select month, group_name, fund, for_month, sum(amount) as amount
from (
    from funded
    union all by name
    select group_name, for_month, total as amount from totals
    union all by name
    select group_name, for_month, -amount as amount from funded
    union all by name
    select group_name, for_month, fund, -amount as amount from paid
)
inner join settled using (for_month)
group by all
having sum(amount) <> 0
order by all
