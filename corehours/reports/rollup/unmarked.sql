-- Each of the rows, with its `marks` turned back into the bits from which marked.sql gives them.
select
    * exclude (marks),
    {% for sign, name, _ in doubts %}
    0 {% for figure, bit in BITS_OF_MARKS.items() %} + if(regexp_matches(marks, '\b{{ figure }}[{{ signs }}]*{{ sign }}'), {{ bit }}, 0) {% endfor %} as {{ name }},
    {% endfor %}
from {{ rows }}
