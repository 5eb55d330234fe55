-- Each row of `daily_usage` that has use, other than the centre's own.
select *, {% for each in STORAGE_MEASURES %} null::double as {{ each.stored_as }}, {% endfor %}
from daily_usage
where group_name <> '{{ INTERNAL }}' and pieces > 0
