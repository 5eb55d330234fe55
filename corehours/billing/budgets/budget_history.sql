-- One row per budget in `budget_rows` and day: its first, each on which it has `daily_draws`, and its latest.
with by_day as (
    select line, day, sum(drawn::decimal(38, 15)) as drawn
    from (
        select line, day, drawn from daily_draws inner join budget_rows using (balance) where day between starts_on and ends_on
        union all
        select line, unnest([starts_on, greatest(starts_on, least(today, ends_on))]), 0 from budget_rows, latest_day
    )
    group by all
),

running as (
    select line, day, drawn, round(sum(drawn) over (partition by line order by day), 9)::double as so_far from by_day
),

stated as (
    select
        *,
        if(covers, least(so_far, granted), so_far) as used,
        granted - used as remaining,
        coalesce(
            min(day) filter (drawn > 0 and so_far >= granted * (1 - getvariable('tolerance'))) over (partition by line), foreseen_end
        ) as runs_out_on
    from running
    inner join budget_rows using (line)
)

select columns(getvariable('declared_columns')) from stated order by line, day
