-- One row per month, group, fund and month billed for: `charges`, split by the funds' `shares` or `daily_shares`.
-- Where a group's shares change within a month, each fund pays for what refunds and `daily_draws` leave of the use in its time.
with by_time as (
    select distinct for_month, group_name, true as is_by_time from daily_shares
),

owed_daily as (
    select for_month, group_name, day, greatest(round(exact_sum(cost), 8), 0) as owed
    from (
        select month as for_month, group_name, day, coalesce(in_currency(list_sum([*columns('^cost_of_')])), 0) as cost from daily_group_costs
        union all
        select month, group_name, day, -covered_cost from daily_draws
    )
    semi join by_time using (for_month, group_name)
    group by all
),

-- Where nothing is owed, a cent of rounding may still be, and goes by the days of use.
weighed as (
    select *, if(max(owed) over whole > 0, owed, 1) as weight from owed_daily window whole as (partition by for_month, group_name)
),

all_shares as (
    select for_month, group_name, fund, false as is_by_time, share_pct::decimal(15, 12) as share_pct from shares
    union all
    select for_month, group_name, fund, true, (exact_sum(weight * share_pct) / whole)::decimal(15, 12)
    from (select *, sum(weight::decimal(38, 15)) over (partition by for_month, group_name) as whole from weighed)
    inner join daily_shares using (for_month, group_name, day)
    group by for_month, group_name, fund, whole
),

-- These are split afresh, less what their funds have paid. An adjustment for a month that kept no funds is split by itself.
afresh as (
    select for_month, group_name from by_time semi join (from settled where is_by_day) using (for_month)
    union
    select for_month, group_name from charges semi join (from shares where is_kept) using (for_month, group_name)
    union
    select for_month, group_name from charges semi join by_time using (for_month, group_name)
    union
    select for_month, group_name from billed where for_month in (select for_month from settled where is_repriced)
),

paid as (
    from issued_journal semi join afresh using (for_month, group_name)
),

totals as (
    select group_name, for_month, coalesce(is_by_time, false) and follows_use(for_kind, cluster) as is_by_time, sum(amount) as total
    from (from charges union all by name from billed semi join afresh using (for_month, group_name))
    left join by_time using (for_month, group_name)
    where amount is not null
    group by all
),

running as (
    select *, sum(share_pct) over (partition by group_name, for_month, is_by_time order by fund) as so_far
    from totals
    inner join all_shares using (group_name, for_month, is_by_time)
    where share_pct is not null
),

-- Rounding the running total loses no cent. What no share covers is left with no fund.
funded as (
    select
        group_name,
        for_month,
        fund,
        money(round(total * so_far) - round(total * (so_far - share_pct))) as amount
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
