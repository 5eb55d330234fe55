select
    period,
    heading,
    {% for each in BILLED_MEASURES %} exact_sum({{ each.name }}) as {{ each.name }}, {% endfor %}
    sum(amount) as amount,
    bool_or(is_open) as is_provisional,
    coalesce(bool_or(was_partial), false) as is_partial
from placed
group by period, heading
