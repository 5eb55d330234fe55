-- One row per line of what a month now comes to: usage and refunds in `priced`, `covered_use`, and what is `listed`.
-- The months are the open ones, and the closed ones that they settle.
-- Lines with the same `rounded_with` are rounded together.
create table all_items as
with of_usage as (
    select
        month as for_month, cluster, group_name, 'usage' as for_kind, 0 as rounded_with, measure, description, is_waived,
        unit_price, factor, exact_sum(quantity) as quantity, sum(cost::hugeint) as cost
    from priced
    where group_name is not null
    group by all
),

refunded as (
    select
        priced.month as for_month,
        priced.cluster,
        group_name,
        'credit' as for_kind,
        -dense_rank() over (order by refunded_job) as rounded_with,
        concat_ws(': ', 'Refund of job ' || refunded_job, any_value(reason)) as description,
        -money(in_cents(sum(cost::hugeint))) as amount
    from priced
    inner join refund_reasons
        on priced.month = refund_reasons.for_month and priced.cluster = refund_reasons.cluster and refunded_job = job_id
    where cost is not null
    group by priced.month, priced.cluster, group_name, refunded_job
),

allowed as (
    select
        month as for_month,
        group_name,
        'allowance' as for_kind,
        draw_order as rounded_with,
        name || case unit
            {% for each in ALL_MEASURES %} when '{{ each.name }}' then ': {{ each.label }} covered' {% endfor %}
            else ''
        end as description,
        case when unit = 'money' then 1 else covered end as quantity,
        case when unit = 'money' then amount::double else -unit_price end as unit_price,
        1.0::double as factor,
        cost_of(1, amount) as cost,
        case when unit <> 'money' and 'covered≈' in marks then 'quantity≈' end as marks
    from covered_use
    where amount <> 0
),

flat as (
    select * exclude (amount), '1' as quantity, amount::varchar as unit_price
    from refunded
    union all by name
    select * exclude (month) from listed
)

from of_usage
union all by name
from allowed
union all by name
select
    * replace (quantity::double as quantity, unit_price::double as unit_price),
    1.0::double as factor,
    cost_of(flat.quantity, flat.unit_price) as cost
from flat;

select all_items.*, month from all_items inner join settled using (for_month)
