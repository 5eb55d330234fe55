-- One row per period and breakdown of `marked`, in the columns and order in which it is shown.
select period, {% for each in shown %} breakdown.{{ each.field }}, {% endfor %} {{ figures | join(", ") }}
from marked
order by period, breakdown.is_rest, {% for name in ranked_by %} {{ name }} desc nulls last, {% endfor %} breakdown
