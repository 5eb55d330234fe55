-- One row per period and breakdown of `placed`: how much was used of the cores, memory and time that jobs held.
with by_kind as (
    select
        period,
        breakdown,
        job_size as size_band,
        is_failed,
        is_measured,
        exact_sum(core_seconds) as seconds,
        exact_sum(cpu_seconds) as consumed_seconds,
        bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated,
        exact_sum(excess_seconds) as excess_seconds,
        exact_sum(peak_gib_seconds) as peak_gib_seconds,
        exact_sum(allocated_gib_seconds) as allocated_gib_seconds,
        exact_sum(limited_seconds) as limited_seconds,
        exact_sum(allowed_seconds) as allowed_seconds,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial
    from placed
    where pieces > 0
    group by all
)

select
    period,
    breakdown,
    bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated,
    sum_hours(seconds) as core_hours,
    sum_hours(consumed_seconds) as cpu_hours,
    sum_hours(part_where(is_measured, seconds)) as measured_core_hours,
    percent(cpu_hours, measured_core_hours) as cpu_efficiency_pct,
    case when cpu_hours is not null then greatest(measured_core_hours - cpu_hours + coalesce(sum_hours(excess_seconds), 0), 0) end
        as idle_core_hours,
    percent(exact_sum(peak_gib_seconds), exact_sum(allocated_gib_seconds)) as memory_efficiency_pct,
    percent(exact_sum(limited_seconds), exact_sum(allowed_seconds)) as time_limit_used_pct,
    sum_hours(part_where(is_failed, seconds)) as failed_core_hours,
    {% for size in JOB_SIZES %} sum_hours(part_where(size_band = '{{ size.name }}', seconds)) as {{ size.column }},
    {% endfor %}
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from by_kind
group by period, breakdown
