select *, null::varchar as group_name from daily_waits
