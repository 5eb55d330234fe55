select month, group_name, sum_hours(core_seconds) as core_hours
from usage
where source_segment > $last_segment and group_name <> '{{ INTERNAL }}'
group by all
having core_hours > 0
order by all
