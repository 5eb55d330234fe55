-- One row per line of a statement: each charge in `owed`, split into its `items` and any remainder.
-- `whose` tells the row of `charges` that a line belongs to.
create macro whose(for_month, cluster, group_name, for_kind, rounded_with, is_unpriced) as
{for_month: for_month, cluster: cluster, group_name: group_name, for_kind: for_kind, rounded_with: rounded_with::bigint, is_unpriced: is_unpriced};

-- An adjustment's lines are those of its month as they now stand, less those that were billed.
with changed as (
    select
        whose(for_month, cluster, group_name, for_kind, 0, is_unpriced) as whose,
        measure, description, unit_price, factor,
        exact_sum(quantity) as quantity
    from (
        select *, cost is null as is_unpriced from items where for_month < month and is_waived is not true
        union all by name
        select * replace (-quantity as quantity), amount is null as is_unpriced
        from billed_lines
        where description is distinct from 'Rounding' and is_itemised
    )
    where for_month in (select month from billed_lines where is_itemised) -- any other is adjusted in one line
    group by all
),

itemised as (
    select
        whose(for_month, cluster, group_name, for_kind, rounded_with, cost is null) as whose,
        measure, description, unit_price, factor, quantity, cost, marks
    from items
    where for_month = month and is_waived is not true
    union all by name
    select *, cost_of(quantity * factor, unit_price) as cost from changed where abs(quantity) > 1e-9
),

-- Rounding the running total keeps each line within a cent, and their sum equal to the rounded whole.
rounded as (
    select *, money(in_cents(sum(cost) over so_far) - in_cents(sum(cost) over so_far - cost)) as amount
    from itemised
    window so_far as (partition by whose order by measure, description, unit_price, factor rows unbounded preceding)
),

charged as (
    select whose(for_month, cluster, group_name, for_kind, rounded_with, is_unpriced) as whose, month, kind, note, amount from owed
),

lines as (
    select rounded.*, month, kind from charged inner join rounded on charged.whose is not distinct from rounded.whose
),

remainders as (
    select whose, month, kind, case when count(*) > 1 then 'Rounding' else max(note) end as description, sum(amount) as amount
    from (from charged union all select whose, month, kind, null, -amount from lines)
    group by all
    having sum(amount) <> 0 or count(*) = 1
)

select columns(lambda name: name in getvariable('declared_columns'))
from (
    select unnest(whose), * from lines
    union all by name
    select unnest(whose), *, 1.0::double as quantity, amount::double as unit_price, 1.0::double as factor from remainders
)
order by group_name, kind desc, for_month, cluster, for_kind, measure nulls last, description, unit_price
