-- Each row of `daily_usage`, with the figures of `user_hours`.
select
    month, day, placed_at, cluster, group_name, user_name, jobs, too_low, too_high, estimated,
    coalesce(core_seconds, 0) / 3600 as core_hours, gpu_seconds / 3600 as gpu_hours
from daily_usage
