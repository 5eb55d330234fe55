-- One row per month, file system, owner and part in `owners_parts`, with its days as bits, and its last group in `owners`.
select month, cluster, file_system, account, owners.user_name, part, days, days_in_use, arg_max_null(group_name, coalesce(member_to, 'infinity')) as group_name
from owners_parts as parts
inner join owners
    on (parts.listed_month, parts.user_name, parts.listed_name) is not distinct from (owners.listed_month, owners.user_name, owners.listed_name)
group by all
order by all
