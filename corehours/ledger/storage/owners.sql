-- One row per month, file system and owner in `standing_readings`, as a kind of span. The next script reads this as `ungrouped`.
with parts as (
    select listed_month, user_name, group_name, count(*) > bit_count(bit_or(day_bit)) as has_repeats
    from standing_readings
    group by listed_month, user_name, group_name, part
)

select *, 'storage_quotas' as format, listed_name as account
from (select listed_month, user_name, group_name as listed_name, bool_or(has_repeats) as has_repeats from parts group by all)
inner join (select distinct listed_month, month, cluster, named as file_system from counted) using (listed_month)
union all by name
from all_span_columns
