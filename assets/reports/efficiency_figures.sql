{#- The select list that adds up rows of `efficiency_facts.sql`. -#}
hours(seconds) as core_hours,
hours(consumed_seconds) as cpu_hours,
hours(part_where(is_measured, seconds)) as measured_core_hours,
percent(cpu_hours, measured_core_hours) as cpu_efficiency_pct,
case when cpu_hours is not null then greatest(measured_core_hours - cpu_hours + coalesce(hours(excess_seconds), 0), 0) end
    as idle_core_hours,
percent(exact_sum(peak_gib_seconds), exact_sum(allocated_gib_seconds)) as memory_efficiency_pct,
percent(exact_sum(limited_seconds), exact_sum(allowed_seconds)) as time_limit_used_pct,
{%- for size in JOB_SIZES %}
hours(part_where(size_band = '{{ size.name }}', seconds)) as {{ size.column }},
{%- endfor %}
hours(part_where(is_failed, seconds)) as failed_core_hours
