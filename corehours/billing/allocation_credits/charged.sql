-- One row per month and group in `priced`: the cents that its usage is charged after refunds, rounded as on the bill.
select month, group_name, greatest(coalesce(sum(cents), 0), 0) as cents
from (
    select month, group_name, in_cents(sum(cost::hugeint)) as cents
    from priced
    where group_name is not null
    group by month, group_name, cluster
    union all
    select month, group_name, -in_cents(sum(cost::hugeint))
    from priced
    where refunded_job is not null
    group by month, group_name, cluster, refunded_job
)
group by all
