-- One row per month, cluster, group and kind of evidence: the core-hours of the displaced `pieces`.
select month, cluster, group_name, evidence, sum_hours(core_seconds) as core_hours from pieces group by all order by all
