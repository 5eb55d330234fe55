-- Each row of `rated`, whose service units are watt-hours, with its energy and the entry of `carbon` in force.
select
    rated.*,
    energy_joules / 3.6e6 as measured_kwh,
    -- Watts for the cores alone leave out a run's GPUs, and the other way round.
    coalesce(units_of_core_hours, units_of_node_hours + node_seconds) is not null as has_watts,
    case when measured_kwh is null and (has_watts or service_units > 0) then service_units / 1000 end as estimated_kwh,
    coalesce(measured_kwh, estimated_kwh) as kwh,
    measured_kwh is null and (
        not has_watts
        or (gpu_seconds > 0 and coalesce(units_of_gpu_hours, units_of_node_hours) is null)
        or (units_of_memory_gib_hours > 0 and memory_gib_seconds is null)
    ) as lacks_watts,
    pue,
    grams_per_kwh
from rated
left join carbon
    on rated.month = carbon.month and rated.cluster = carbon.cluster and placed_at >= carbon_from and placed_at < carbon_to
