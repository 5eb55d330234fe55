-- One row per month and cluster: how many runs in `rated` pay for a whole node that another run in `spans` shares.
-- They pay for whole nodes or their energy for want of the nodes' size.
with paying as (
    select distinct month, cluster, source_segment, source_line
    from rated
    where node_share is null and (
        greatest(price_of_node_hours, units_of_node_hours) > 0
        or (energy_joules > 0 and greatest(price_of_energy_kwh, units_of_energy_kwh) > 0)
    )
),

placed as (
    select months.month, cluster, run_id, source_segment, source_line, held_from, held_to, unnest(machines_in(hosts)) as machine
    from spans
    inner join months on held_from < month_to and held_to > month_from
    where role = 'run' and held_from < held_to and cluster in (select cluster from paying)
),

-- A scheduler may start a run a moment before it logs the end of the one before.
overlapping as (
    from placed
    window in_order as (partition by month, cluster, machine order by held_from, held_to, run_id)
    qualify greatest(
        seconds_between(held_from, least(held_to, coalesce(
            max(held_to) over (in_order rows between unbounded preceding and 1 preceding), held_from
        ))),
        seconds_between(lead(held_from) over in_order, held_to)
    ) > 60
)

select month, cluster, count(distinct run_id) as runs, min(machine) as machine
from overlapping
semi join paying using (month, cluster, source_segment, source_line)
group by all
order by all
