-- Each row with its period, and with what is known of its cluster in that period.
create table periods as
select
    month,
    day,
    period,
    min(day_from) over (partition by period) as period_from,
    max(day_to) over (partition by period) as period_to,
    is_unfinished
from days;

create table cluster_periods as
select
    period,
    cluster,
    bool_or(is_provisional) as has_provisional_month,
    bool_or(has_job_log) as has_job_log,
    case
        when min(coverage_pct) = max(coverage_pct) then min(coverage_pct)
        else exact_sum(coverage_pct * seconds_between(day_from, day_to)) / sum(seconds_between(day_from, day_to))
    end as coverage_pct
from cluster_months
inner join days using (month)
group by all;

select
    *,
    coalesce(has_provisional_month, true) or is_unfinished as is_provisional,
    -- The stretch in which neither the period nor a heading changes.
    greatest(*columns('^(period|groups|accounts)_from$')) as unchanged_from,
    least(*columns('^(period|groups|accounts)_to$')) as unchanged_to
from headed
inner join periods using (month, day)
left join cluster_periods using (period, cluster)
