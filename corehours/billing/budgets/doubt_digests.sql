-- One row per month in which a budget in `result` is a bound or an estimate: a digest of those flags.
-- They are all that `covered_use` reads, so a new day leaves its earlier months alone.
with doubts as (
    select
        strftime(day, '%Y-%m') as first_month,
        strftime(ends_on, '%Y-%m') as last_month,
        sum(hash(name, shifted(name), unit, group_name, shifted(group_name), *columns('^is_'))) as digest
    from result
    where is_partial or is_estimate or is_undercounted or is_overcounted
    group by all
)

select calendar_month as reached, sum(digest) as digest
from doubts
inner join calendar on calendar_month between first_month and last_month
group by all
