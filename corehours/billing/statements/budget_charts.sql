-- One row per budget in `budget_history` that is in force in a statement's months, as it stood at their end.
-- Each has the points of its burn-down in a 100 × 100 box.
select
    group_name,
    name,
    cluster,
    unit,
    starts_on,
    ends_on,
    granted,
    shared_by,
    line,
    -- Its members at any time in these months. A month that an earlier release closed does not say when they were.
    coalesce(
        list_distinct(flatten(list(members) filter (members is not null and coalesce(next_day > $first, true)))),
        shared_by,
        [group_name]
    ) as members,
    max(used) as used,
    min(remaining) as remaining,
    arg_max(columns('^is_'), day),
    100 * (least($last, ends_on) - starts_on + 1) / (ends_on - starts_on + 1) as elapsed_pct,
    string_agg(
        format('{:.1f},{:.1f}', 100 * (day - starts_on + 1) / (ends_on - starts_on + 1), least(coalesce(percent(used, granted), 100), 100)),
        ' ' order by day
    ) as points
from (select *, lead(day) over (partition by line order by day) as next_day from budget_history)
where day <= $last and ends_on >= $first
group by group_name, name, cluster, unit, starts_on, ends_on, granted, shared_by, line
