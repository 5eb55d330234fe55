-- Each row's part of all that --cluster and --where leave of its period.
select *, percent(shared_core_hours, period_hours) as share_pct
from hours
left join (
    select period, sum_hours(core_seconds) as period_hours
    from in_periods
    where group_name <> '{{ INTERNAL }}' and not is_repeat
    group by period
) using (period)
