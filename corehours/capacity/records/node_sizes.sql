-- One row per machine in `node_states` and range of months in which its cores stayed the same.
-- A size lasts until the month in which another is seen. The machines of a cluster's first month had theirs before it too.
with by_month as (
    select month, cluster, machine_name(node) as machine, max(cores) as machine_cores
    from node_states
    where cores > 0
    group by all
),

changes as (
    select *, month = min(month) over (partition by cluster) as is_first
    from by_month
    qualify machine_cores is distinct from lag(machine_cores) over (partition by cluster, machine order by month)
)

select
    cluster,
    machine,
    machine_cores,
    case when is_first then '0000-00' else month end as sized_from,
    lead(month, 1, '9999-99') over (partition by cluster, machine order by month) as sized_before
from changes
order by all
