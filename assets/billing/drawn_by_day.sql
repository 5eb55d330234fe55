select *, null::double as amount from daily_usage where group_name <> '{{ INTERNAL }}'
