-- `pieces` holds what better evidence displaced.
with both_sides as (
    select cluster, group_name, evidence, true as is_counted, hours(core_seconds) as core_hours from usage group by all
    union all
    select cluster, group_name, evidence, false, hours(core_seconds) from pieces group by all
)

select getvariable('month') as month, both_sides.*, coalesce(is_provisional, true) as is_provisional
from both_sides
left join clusters using (cluster)
order by cluster, group_name, evidence, is_counted
