-- One row per cluster and submitter in `htcondor_userprio`, with its latest running total.
-- It has the shape of a span, so that it finds its group like any other.
with latest as (
    select
        cluster,
        name as submitter,
        unnest(max({
            has_total: coalesce(weighted_accumulated_usage_seconds, accumulated_usage_seconds) is not null,
            updated_at: updated_at,
            snapshot_at: snapshot_at,
            total: coalesce(weighted_accumulated_usage_seconds, accumulated_usage_seconds),
            account: account,
            user_name: user_name
        }))
    from htcondor_userprio
    where not is_group
    group by cluster, name
)

select *, 'all' as month, 'htcondor_userprio' as format from latest
union all by name
from all_span_columns
