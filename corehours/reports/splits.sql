-- One row per month, cluster, group, dimension and value of it, with the measures added up from `daily_usage`.
with combined as (
    select
        month,
        cluster,
        group_name,
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
        is_estimate,
        {% for each in MEASURES %} exact_sum({{ each.stored_as }}) as {{ each.stored_as }}, {% endfor %}
    from daily_usage
    where pieces > 0
    group by all
),

listed as (
    from combined unpivot include nulls (value for dimension in ({{ DIMENSIONS | map(attribute="name") | join(", ") }}))
)

select
    month,
    cluster,
    group_name,
    dimension,
    value,
    {% for each in MEASURES %} exact_sum({{ each.stored_as }}) / {{ each.stored_per_unit }} as {{ each.name }}, {% endfor %}
    sum_hours(part_where(is_estimate, core_seconds)) as estimated_core_hours
from listed
group by all
order by all
