-- One row per part of each usage charge or refund in `charges`, from `charge_parts` and `issued_parts`.
-- All else keeps its own row, which has no user.
with whole as (
    select month, cluster, group_name, kind, sum(amount) as billed, bool_or(is_provisional) as is_provisional, bool_or(is_partial) as is_partial,
        string_agg(marks, ' ') as marks
    from charges
    where kind in ('usage', 'credit') and cluster is not null
    group by all
),

parts as (
    select *, sum(amount) over (partition by month, cluster, group_name, kind) as unrounded
    from (from charge_parts union all by name from issued_parts)
    inner join whole using (month, cluster, group_name, kind)
),

-- The bill's own rounding is spread over its parts.
scaled as (
    select
        * exclude (billed, unrounded)
            replace ((amount * if(abs(billed - unrounded) < 0.0101, billed / nullif(unrounded, 0), 1))::decimal(38, 9) as amount),
        month as for_month,
        kind as for_kind
    from parts
),

-- What the parts leave of a month that kept none, and has changed since it was closed.
left_over as (
    select
        month, cluster, group_name, kind, month as for_month, kind as for_kind,
        {% for each in BILLED_MEASURES %} exact_sum(direction * {{ each.name }}) as {{ each.name }}, {% endfor %}
        sum(direction * amount) as amount,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial,
        string_agg(distinct marks, ' ') as marks
    from (
        select *, 1 as direction from charges semi join whole using (month, cluster, group_name, kind)
        union all by name
        select *, -1 as direction from scaled
    )
    group by month, cluster, group_name, kind
)

from scaled
union all by name
from left_over where abs(amount) > 0.001 or abs(core_hours) > 1e-6
union all by name
from charges anti join whole using (month, cluster, group_name, kind)
