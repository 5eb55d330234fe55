-- One row per period and breakdown of `hours`, with its part of all `daily` use on its clusters in that period.
-- That whole stays the same whatever is filtered out.
with of_clusters as (
    select period, cluster, exact_sum(shared) as used, bool_or(is_shared_inexact) as is_inexact
    from daily
    inner join days using (month, day)
    where getvariable('clusters') is null or cluster in getvariable('clusters')
    group by all
),

of_periods as (
    select period, exact_sum(used) as used, bool_or(is_inexact) as is_inexact from of_clusters group by all
)

select
    hours.*,
    coalesce('cluster' in getvariable('breakdowns'), true) and not breakdown.is_rest as is_of_one_cluster,
    percent(shared, case when is_of_one_cluster then of_clusters.used else of_periods.used end) as share_pct,
    case when is_of_one_cluster then of_clusters.is_inexact else of_periods.is_inexact end as is_whole_inexact
from hours
left join of_periods using (period)
left join of_clusters on hours.period = of_clusters.period and a_cluster = of_clusters.cluster
