-- What the pages are given of `storage`. If there are too many rows, each month keeps its largest owners.
create view page_file_systems with (defer_binding) as
select
    month,
    cluster,
    rounded_sum(tib_months) as tib_months,
    count(group_name) as owners,
    bool_or(states.is_partial) as is_partial,
    bool_or(states.is_provisional) as is_provisional,
    any_value(missing) as missing
from storage_months as states
left join storage using (month, cluster)
group by month, cluster
order by all;

create view page_storage with (defer_binding) as
select
    month,
    cluster,
    group_name as "group",
    round(tib_months, 6) as tib_months,
    round(quota_tib_months, 6) as quota_tib_months,
    round(peak_tib, 6) as peak_tib,
    files,
    is_partial,
    is_provisional,
    marks
from storage
qualify row_number() over (partition by month, cluster order by storage.tib_months desc, group_name)
    <= greatest(getvariable('most_rows') // (select count(*) from storage_months), 15)
order by all;
