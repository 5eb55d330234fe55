-- One row per day, user, cluster and allocation: each of `draws`, split among the users in `daily_group_costs`.
create macro share_of(amount, whole) as coalesce(amount::double / nullif(whole::double, 0), 0);

with of_users as (
    select
        month, day, group_name, cluster, gpu_type, top_account, user_name,
        {% for each in MEASURES %} share_of({{ each.name }}, sum({{ each.name }}) over stream) as share_of_{{ each.name }},
        {% endfor %}
        {% for each in PRICED_MEASURES %}
        share_of(cost_of_{{ each.name }}, sum(cost_of_{{ each.name }}) over stream) as share_of_cost_of_{{ each.name }},
        {% endfor %}
    from daily_group_costs
    window stream as (partition by day, group_name, cluster, gpu_type, top_account)
),

-- A user's part of the money follows the measures that the draw paid for.
parts as (
    select
        draws.*,
        user_name,
        share_of(
            list_sum([{% for each in PRICED_MEASURES %} cost_of_{{ each.name }}::double * share_of_cost_of_{{ each.name }}, {% endfor %}]),
            list_sum([{% for each in PRICED_MEASURES %} cost_of_{{ each.name }}::double, {% endfor %}])
        ) as share_of_money,
        case unit
            {% for each in MEASURES %} when '{{ each.name }}' then share_of_{{ each.name }} {% endfor %}
            else share_of_money
        end as share
    from draws
    inner join of_users
        on (draws.day, draws.group_name, draws.cluster) = (of_users.day, of_users.group_name, of_users.cluster)
        and draws.gpu_type is not distinct from of_users.gpu_type and draws.top_account is not distinct from of_users.top_account
    where drawn > 0 or cents > 0
),

added_up as (
    select
        month, day, group_name, user_name, cluster, name, holder, unit, starts_on, covers, balance,
        exact_sum(drawn * share) as drawn,
        exact_sum(cents * share_of_money)::decimal(24, 6) as cents
    from parts
    where share > 0 or share_of_money > 0
    group by all
)

-- Rounding the running total loses no cent.
select * exclude (balance, cents), case when covers then money(round(sum(cents) over so_far - cents) - round(sum(cents) over so_far)) end as amount
from added_up
window so_far as (partition by day, group_name, cluster, balance order by user_name rows unbounded preceding)
order by all
