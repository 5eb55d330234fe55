select period, {% for each in shown %} heading.{{ each.field }}, {% endfor %} {{ figures | join(", ") }}
from figures
order by period, heading.is_rest, {% for name in ranked_by %} {{ name }} desc nulls last, {% endfor %} heading
