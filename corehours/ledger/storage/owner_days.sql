-- One row per month, file system, owner and group in `storage_usage`, with its days as bits.
select
    month,
    cluster,
    file_system,
    account,
    user_name,
    group_name,
    bit_or(1::bigint << day(held_on)) as days,
    bit_or((used_bytes > 0)::bigint << day(held_on)) as days_in_use
from storage_usage
group by all
order by all
