-- Each row of `daily_usage` that held something, as an instant: a day is cut wherever `power` or `carbon` changes.
select *, placed_at as started_at, placed_at as ended_at
from daily_usage
where core_seconds > 0 or gpu_seconds > 0 or energy_joules > 0
