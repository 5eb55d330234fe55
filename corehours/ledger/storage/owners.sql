-- One row per month, file system and owner in `standing_readings`, as a kind of span. The next script reads this as `ungrouped`.
create table owners_parts as
select
    listed_month, user_name, group_name as listed_name, part,
    bit_or(day_bit) as days,
    bit_or(if(used_bytes > 0, day_bit, 0)) as days_in_use,
    count(*) > bit_count(days) as has_repeats,
    min(snapshot_at) as first_at,
    max(snapshot_at) as last_at,
    min(read_from) as first_read,
    max(read_from) as last_read
from standing_readings
group by all;

create table listed_owners as
select
    listed_month, user_name, listed_name, bool_or(has_repeats) as has_repeats,
    min(first_at) as first_at, max(last_at) as last_at, min(first_read) as first_read, max(last_read) as last_read
from owners_parts
group by all;

-- A user who changes group between two readings of a day is listed under both. Other days tell that from two holdings.
with moved as (
    select distinct listed_month, user_name, former.listed_name, former.last_read as left_in
    from listed_owners as former
    inner join listed_owners as later using (listed_month, user_name)
    where former.last_at < later.first_at and former.last_read = later.first_read and former.first_read < later.last_read
)

select listed_months.*, owners.user_name, owners.listed_name, has_repeats, left_in, 'storage_quotas' as format, owners.listed_name as account
from listed_owners as owners
inner join (select distinct listed_month, month, cluster, named as file_system from counted) as listed_months using (listed_month)
left join moved
    on (owners.listed_month, owners.user_name, owners.listed_name) is not distinct from (moved.listed_month, moved.user_name, moved.listed_name)
union all by name
from all_span_columns
