-- One row per period and breakdown of `placed`: the hours that were used, installed, down and waited for.
select
    period,
    breakdown,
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
    sum_hours(waiting_core_seconds) as waiting_core_hours,
    sum_hours(waiting_gpu_seconds) as waiting_gpu_hours,
    sum_hours(wasted_core_seconds) as wasted_core_hours,
    sum_hours(wasted_gpu_seconds) as idle_while_waiting_gpu_hours,
    coalesce(bool_or(is_upper_bound), false) as is_waiting_upper_bound,
    coalesce(bool_or(is_estimate), false) as is_waiting_estimate,
    bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated,
    arg_max(origin, started_at) filter (resource = 'cores') as capacity_source,
    any_value(coverage_pct) as coverage_pct,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from placed
where placed.coverage_pct is not null
group by period, breakdown
