-- One row per period and breakdown of `used_and_offered`, with its utilization and its idle hours.
select
    *,
    coalesce(used_core_hours, 0) as core_hours,
    percent(coalesce(rated_core_hours, 0), available_core_hours) as utilization_pct,
    coalesce(unused_reserved_hours, case when capacity_core_hours is not null then 0 end) as reserved_idle_core_hours,
    available_core_hours - coalesce(rated_core_hours, 0) - coalesce(unused_reserved_hours, 0) as idle_core_hours,
    case when sleeping_core_hours is not null then least(sleeping_core_hours, greatest(idle_core_hours, 0)) end as asleep_core_hours,
    case when wasted_core_hours is not null then least(wasted_core_hours, greatest(idle_core_hours, 0)) end
        as idle_while_waiting_core_hours,
    coalesce(used_core_hours - rated_core_hours, 0) as unrated_core_hours,
    percent(case when used_core_hours is null then 0 when gpu_hours is not null then rated_gpu_hours end, available_gpu_hours)
        as gpu_utilization_pct
from used_and_offered
