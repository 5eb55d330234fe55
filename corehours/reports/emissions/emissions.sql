-- One row per period and breakdown of `placed`: its energy and carbon, and the ways in which they are not exact.
{% set held = BITS.core_hours %}
{% set measured = BITS.energy_kwh %}
select
    period,
    breakdown,
    exact_sum(placed.measured_kwh) as measured_kwh,
    exact_sum(placed.estimated_kwh) as estimated_kwh,
    exact_sum(kwh * pue) as facility_kwh,
    exact_sum(kwh * pue * grams_per_kwh / 1000) as kg_co2e,
    coalesce(sum_hours(case when placed.measured_kwh is null and not has_watts then core_seconds end), 0) as core_hours_without_energy,
    bool_or(lacks_watts or too_low & {{ held }} > 0 or pue is null) as leaves_out_use,
    bool_or(lacks_watts) as has_no_watts,
    bool_or(placed.estimated_kwh > 0) as has_estimated_energy,
    bool_or(estimated & {{ measured }} > 0) as has_shared_energy,
    bool_or(too_high & {{ measured }} > 0) as has_excess_energy,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from placed
group by period, breakdown
