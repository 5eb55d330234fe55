with spelled as (
    select grouped.*, coalesce(member_of, own_group) as spelling
    from grouped
    left join memberships using (cluster, user_name)
)

select cluster, submitter, coalesce(alias_of, spelling) as group_name, user_name, total / 3600 as core_hours
from spelled
left join aliases using (spelling)
order by cluster, core_hours desc, submitter
