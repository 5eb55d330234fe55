with unassigned as (
    select
        month,
        cluster,
        sum(core_hours) filter (group_name = 'unassigned') as unassigned_hours,
        percent(unassigned_hours, sum(core_hours)) as unassigned_pct,
        sum(jobs) as jobs
    from group_hours
    group by month, cluster
),

by_evidence as (
    select
        month,
        cluster,
        evidence,
        sum(core_hours) as core_hours,
        bool_or(not is_counted and core_hours > 0) as is_displaced
    from reconciliation
    group by all
),

-- Kinds that only follow one another, as when a cluster changes scheduler, have nothing to agree on.
overlapping as (
    select month, cluster, map(list(evidence), list(core_hours)) as hours_by_evidence
    from by_evidence
    group by all
    having bool_or(is_displaced)
)

select utilization.*, jobs, unassigned_hours, coalesce(unassigned_pct, 0) as unassigned_pct, hours_by_evidence
from utilization
left join unassigned using (month, cluster)
left join overlapping using (month, cluster)
order by month, cluster
