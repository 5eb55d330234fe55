-- One row per budget in `budget_rows` and day: its first, each on which it has `daily_draws` or its `memberships` change, and its latest.
with stays as (
    select line, starts_on, ends_on, member, first_day, last_day, belongs
    from (select *, coalesce(cluster, '') as only_cluster from budget_rows)
    inner join memberships using (group_name, only_cluster)
    where member in shared_by
),

by_day as (
    select line, day, sum(drawn::decimal(38, 15)) as drawn
    from (
        select line, day, drawn from daily_draws inner join budget_rows using (balance) where day between starts_on and ends_on
        union all
        select line, unnest([starts_on, greatest(starts_on, least(today, ends_on))]), 0 from budget_rows, latest_day
        union all
        select line, day, 0
        from (select *, unnest([first_day, last_day + 1]) as day from stays where belongs), latest_day
        where day between starts_on and least(today, ends_on)
    )
    group by all
),

running as (
    select line, day, drawn, round(sum(drawn) over (partition by line order by day), 9)::double as so_far from by_day
),

-- A group that the tree of accounts does not know is taken to belong.
elsewhere as (
    select line, day, list(member) as outsiders
    from (
        select line, day, member
        from by_day
        inner join stays using (line)
        group by all
        having not bool_or(belongs and day between first_day and last_day)
    )
    group by all
),

-- The first months in which its use is an estimate or a bound, and in which records are missing.
inexact as (
    select
        {% for bits in ("estimated", "too_low", "too_high") %} min(if({{ bits }} & bits > 0, month, null)) as {{ bits }}_from, {% endfor %}
        line
    from (select *, unnest(coalesce(shared_by, [group_name])) as member, bits_of(unit) as bits from budget_rows) as budget
    inner join unmarked as used on member = used.group_name and coalesce(budget.cluster = used.cluster, true)
    where month between strftime(starts_on, '%Y-%m') and strftime(ends_on, '%Y-%m')
    group by line
),

lacking as (
    select line, min(month) as missing_from
    from budget_rows as budget
    inner join (select *, false as is_storage from cluster_months union all select *, true from storage_months) as lacks
        on coalesce(budget.cluster = lacks.cluster, true)
    where missing is not null and month between strftime(starts_on, '%Y-%m') and strftime(ends_on, '%Y-%m')
        and (unit = 'money' or is_storage = (unit in {{ STORAGE_MEASURES | map(attribute="name") | list }}))
    group by line
),

stated as (
    select
        *,
        if(covers, least(so_far, granted), so_far) as used,
        granted - used as remaining,
        coalesce(
            min(day) filter (drawn > 0 and so_far >= granted * (1 - getvariable('tolerance'))) over (partition by line), foreseen_end
        ) as runs_out_on,
        coalesce(strftime(day, '%Y-%m') >= missing_from, false) as is_partial,
        coalesce(strftime(day, '%Y-%m') >= estimated_from and not (covers and remaining = 0), false) as is_estimate,
        coalesce(strftime(day, '%Y-%m') >= too_low_from and not (covers and remaining = 0), false) as is_undercounted,
        coalesce(strftime(day, '%Y-%m') >= too_high_from, false) as is_overcounted,
        list_filter(coalesce(shared_by, [group_name]), lambda member: (member in outsiders) is not true) as members
    from running
    inner join budget_rows using (line)
    left join elsewhere using (line, day)
    left join inexact using (line)
    left join lacking using (line)
)

select columns(getvariable('declared_columns')) from stated order by line, day
