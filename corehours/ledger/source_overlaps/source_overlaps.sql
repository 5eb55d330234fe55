-- One row per month, cluster and kind of evidence in `displaced_hours`, with the hours of `spans` that count instead.
with displaced as (
    select month, cluster, evidence, exact_sum(core_hours) as displaced_core_hours from displaced_hours group by all
),

counted as (
    select
        overlapping.month,
        cluster,
        displaced as evidence,
        sum_hours(core_seconds * share_within(held_from, held_to, since, until)) as hours
    from overlapping
    inner join spans using (cluster, format)
    where role in ('run', 'usage') and reaches(held_from, held_to, since, until)
    group by all
)

select displaced.*, coalesce(hours, 0) as counted_core_hours
from displaced
left join counted using (month, cluster, evidence)
order by all
