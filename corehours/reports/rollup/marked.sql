-- Each of the rows, with its `marks`. A flag that the rows lack is not set.
select
    *,
    nullif(concat_ws(
        ' ',
        {% for figure, signs in conditions %}
        case when {{ figure }} is not null then '{{ figure }}' || nullif(
            concat({% for sign, test in signs %} case when {{ test }} then '{{ sign }}' end, {% endfor %} ''), ''
        ) end,
        {% endfor %}
        null
    ), '') as marks
from (
    from {{ rows }}
    union all by name
    select {% for flag in flags %} false as {{ flag }}, {% endfor %} 0 as too_low, 0 as too_high, 0 as estimated where false
)
