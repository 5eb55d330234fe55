-- Each row of the stored `daily_waits`, with the empty `group_name` that the roll-up needs.
select *, null::varchar as group_name from daily_waits
