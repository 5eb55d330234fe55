-- One row per user whose hours in `user_hours` differ from those `issued`, where `charges` adjusts their group's usage.
with differences as (
    select
        month as for_month, cluster, group_name, user_name,
        {% for each in BILLED_HOURS %} round(exact_sum(direction * {{ each.name }}), 6) as {{ each.name }}, {% endfor %}
    from (select *, 1 as direction from user_hours union all by name select *, -1 as direction from issued)
    group by all
)

select month, differences.*
from differences
inner join (select distinct month, for_month, cluster, group_name from charges where kind = 'adjustment' and for_kind = 'usage')
    using (for_month, cluster, group_name)
where false {% for each in BILLED_HOURS %} or {{ each.name }} <> 0 {% endfor %}
order by group_name, for_month, cluster, abs(core_hours) desc, user_name
