with by_day as (
    select
        month,
        cluster,
        group_name,
        day,
        {% for each in MEASURES %} exact_sum({{ each.stored_as }}) / {{ each.stored_per_unit }} as {{ each.name }},
        {% endfor %}
        exact_sum(amount) as money
    from drawn
    semi join allocated using (month, group_name)
    group by all
)

from (unpivot by_day on columns(* exclude (month, cluster, group_name, day)) into name unit value used)
semi join allocated using (month, group_name, unit)
where used > 0
order by all
