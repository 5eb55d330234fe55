-- Each row of `daily_usage` that has use, other than the centre's own, with its costs left unknown.
select *, {% for each in PRICED_MEASURES %} null::double as cost_of_{{ each.name }}, {% endfor %} null::double as amount, 1 as kept
from daily_usage
where group_name <> '{{ INTERNAL }}' and pieces > 0
