-- Each row of `daily_usage`, with the column `shared` added.
-- `shared` is what `share_pct` is a part of: the chosen measure, without the centre's own use.
select
    *,
    case when group_name <> '{{ INTERNAL }}' then case getvariable('measure')
        {% for each in OTHER_MEASURES %} when '{{ each.name }}' then {{ each.stored_as }}
        {% endfor %}
        when 'jobs' then coalesce(jobs, 0)
        else coalesce(core_seconds, 0)
    end end as shared,
    group_name <> '{{ INTERNAL }}' and (too_low | too_high | estimated) & case getvariable('measure')
        {% for name, bit in BITS.items() %} when '{{ name }}' then {{ bit }} {% endfor %}
        else 1
    end > 0 as is_shared_inexact
from daily_usage
