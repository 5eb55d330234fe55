-- One row per budget: its latest day in `budget_history`, with the parts of its amount and its time that are gone.
select
    * exclude (day, line, today, only_cluster, is_partial),
    percent(used, granted) as used_pct,
    percent(least(greatest(today - starts_on + 1, 0), ends_on - starts_on + 1), ends_on - starts_on + 1)
        as elapsed_pct,
    missing_records is not null as is_partial,
    ends_on < today as has_ended
from (select *, coalesce(cluster, '') as only_cluster from budget_history)
cross join latest_day
left join missing_records_of using (only_cluster, unit, starts_on, ends_on)
qualify day = max(day) over (partition by line)
order by has_ended, starts_on > today, case when not has_ended then runs_out_on end, group_name, starts_on, name, line
