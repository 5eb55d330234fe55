-- One row per day, user, cluster and allocation: each of `draws`, spread over its days and users in `daily_group_costs`.
create table drawn_by_user as
with parts as (
    select
        draws.month, day, draws.group_name, user_name, draws.cluster, name, holder, unit, starts_on, covers, balance,
        in_currency(0 {% for each in PRICED_MEASURES %} + share_of_cost_of_{{ each.name }} * coalesce(cost_of_{{ each.name }}::double, 0) {% endfor %})
            as own_cost,
        if(cents > 0, cents * own_cost / cost, 0) as own_cents,
        case unit
            {% for each in ALL_MEASURES %} when '{{ each.name }}' then share * {{ each.name }}::double / 3.6e9 {% endfor %}
            else own_cost
        end as own_drawn
    from daily_group_costs as used
    inner join draws
        on (draws.month, draws.group_name, draws.cluster) = (used.month, used.group_name, used.cluster)
        and draws.gpu_type is not distinct from used.gpu_type and draws.top_account is not distinct from used.top_account
    where day between first_day and last_day and (drawn > 0 or cost > 0)
),

added_up as (
    select
        month, day, group_name, user_name, cluster, name, holder, unit, starts_on, covers, balance,
        exact_sum(own_drawn) as drawn, exact_sum(own_cost) as cost, sum((own_cents * 1e6)::bigint)::bigint as microcents
    from parts
    where own_drawn > 0 or own_cost > 0
    group by all
),

-- Rounding the running total loses no cent.
rounded as (
    select *, (sum(microcents) over so_far)::bigint as total, (total + 500000) // 1000000 - (total - microcents + 500000) // 1000000 as cents
    from added_up
    where covers
    window so_far as (partition by month, group_name, balance order by day, cluster, user_name rows unbounded preceding)
)

select * exclude (total, cents) replace (if(unit = 'money', cents / 100, drawn) as drawn), -money(cents) as amount from rounded
union all by name
from added_up where not covers;

from drawn_by_user
