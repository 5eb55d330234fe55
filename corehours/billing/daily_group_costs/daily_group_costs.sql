-- The rows of `by_day` at their `resolved_rates`, costed as billing/prices/priced.sql costs a month.
with added_up as (
    select
        by_day.month, day, by_day.group_name, by_day.cluster, gpu_type, top_account, user_name,
        {% for each in ALL_MEASURES %} sum({{ each.name }}) as {{ each.name }}, {% endfor %}
        {% for each in PRICED_MEASURES %}
        sum(
            case when not is_waived('{{ each.name }}', price_of_{{ each.name }}, is_late_{{ each.name }}, dearest, has_whole_job_price)
                then {{ each.name }} * price_of_{{ each.name }} * if({{ each.takes_factors }}, millionths, 1000000)
            end
        ) as cost_of_{{ each.name }},
        {% endfor %}
    from by_day
    left join resolved_rates using (resolved_rate)
    group by all
)

from added_up order by day, group_name, cluster, gpu_type, top_account, user_name
