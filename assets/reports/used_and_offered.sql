select
    period,
    heading,
    sum_hours(core_seconds) as used_core_hours,
    sum_hours(gpu_seconds) as gpu_hours,
    sum_hours(rated_core_seconds) as rated_core_hours,
    sum_hours(rated_gpu_seconds) as rated_gpu_hours,
    sum_hours(case when resource = 'cores' then installed * seconds end) as capacity_core_hours,
    sum_hours(case when resource = 'cores' then down * seconds end) as down_core_hours,
    sum_hours(case when resource = 'cores' then planned_down * seconds end) as planned_down_core_hours,
    sum_hours(case when resource = 'cores' then (installed - down - planned_down) * seconds end) as available_core_hours,
    sum_hours(case when resource = 'cores' then asleep * seconds end) as sleeping_core_hours,
    sum_hours(case when resource = 'gpus' then installed * seconds end) as capacity_gpu_hours,
    sum_hours(case when resource = 'gpus' then (installed - down - planned_down) * seconds end) as available_gpu_hours,
    sum_hours(reserved_idle_seconds) as unused_reserved_hours,
    arg_max(origin, started_at) filter (resource = 'cores') as capacity_source,
    any_value(coverage_pct) as coverage_pct,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from placed
where placed.coverage_pct is not null
group by period, heading
