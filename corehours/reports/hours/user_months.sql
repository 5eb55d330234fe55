-- Each row of `user_hours`, placed on the first day of its month for the roll-up, with its marks as bits.
select
    * exclude (is_provisional, is_partial, marks),
    (month || '-01')::date as day,
    {% for bits, sign in {"too_low": "≥", "too_high": "≤", "estimated": "≈"}.items() %}
    0 {% for name in ("core_hours", "gpu_hours", "jobs") %} + if(regexp_matches(marks, '\b{{ name }}\S*{{ sign }}'), {{ BITS[name] }}, 0) {% endfor %}
        as {{ bits }},
    {% endfor %}
from (select * replace (concat(marks, if(jobs is null and core_hours > 0, ' jobs≥', '')) as marks) from user_hours)
