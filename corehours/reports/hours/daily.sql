-- Each row of `daily_usage`, with the column `shared` added.
-- `shared` is what `share_pct` is a part of: the chosen measure, without the centre's own use.
select
    *,
    case when group_name <> '{{ INTERNAL }}' then case getvariable('measure')
        {% for each in OTHER_MEASURES %} when '{{ each.name }}' then {{ each.stored_as }}
        {% endfor %}
        when 'jobs' then coalesce(jobs, 0)
        else coalesce(core_seconds, 0)
    end end as shared
from daily_usage
