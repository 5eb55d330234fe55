-- One row per group and month in `history`, with its core-hours and what reports/rollup/marked.sql needs to mark them.
with held as (
    select
        group_name,
        month,
        exact_sum(core_hours) as core_hours,
        -- A month that an earlier release closed has no marks, only their causes.
        bool_or(is_partial) as is_partial,
        bit_or(too_low) as too_low,
        bit_or(too_high) as too_high,
        bit_or(estimated | if(estimated_core_hours > 0, {{ BITS.core_hours }}, 0)) as estimated
    from unmarked
    group by all
),

-- A group that has no hours in a month may have had some, if one of its clusters lacks records.
idle as (
    select group_name, month, 0 as core_hours, bool_or(is_partial and cluster = used_cluster) as is_partial
    from (select distinct group_name, cluster as used_cluster from history)
    cross join (select distinct month, cluster, is_partial from history)
    anti join held using (group_name, month)
    group by group_name, month
)

from held union all by name from idle
