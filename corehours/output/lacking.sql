-- For each measure, the clusters that have hours in `group_hours` whose records do not give it.
select
    {% for name in MAY_BE_UNKNOWN %}
    string_agg(distinct cluster, ', ' order by cluster)
        filter ({{ name }} is null or (contains(marks, '{{ name }}≥') and not contains(marks, 'core_hours≥'))) as {{ name }},
    {% endfor %}
from group_hours
where core_hours > 0
