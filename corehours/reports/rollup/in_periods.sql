-- Each row of `broken_down`, with its period from `days`, and what `cluster_months` says of that period.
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
    bool_or(is_partial) as has_partial_month,
    bool_or(missing is not null) as lacks_records,
    bool_or(has_job_log) as has_job_log,
    case
        when min(coverage_pct) = max(coverage_pct) and count(coverage_pct) = count(*) then min(coverage_pct)
        else exact_sum(coverage_pct * seconds_between(day_from, day_to)) / sum(seconds_between(day_from, day_to))
    end as coverage_pct
from cluster_months
inner join days using (month)
group by all;

-- A row that adds up clusters lacks what any of them lacks, even one that has nothing in the row.
create table lacking_periods as
select period, bool_or(has_provisional_month) as any_is_provisional, bool_or(lacks_records) as any_lacks_records
from cluster_periods
where 'cluster' not in getvariable('breakdowns') and getvariable('cluster') is null
group by period;

select
    *,
    coalesce(has_partial_month or any_lacks_records, false) as is_partial,
    coalesce(has_provisional_month, true) or coalesce(any_is_provisional, false) or is_unfinished as is_provisional,
    -- The stretch in which neither the period nor a breakdown changes.
    greatest(*columns('^(period|groups|accounts)_from$')) as unchanged_from,
    least(*columns('^(period|groups|accounts)_to$')) as unchanged_to
from broken_down
inner join periods using (month, day)
left join cluster_periods using (period, cluster)
left join lacking_periods using (period)
