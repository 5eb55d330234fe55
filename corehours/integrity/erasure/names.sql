-- Every name in the ledger. A group has the users who are in it.
with held as materialized (
    select distinct user_name, cluster, group_name, {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    from (
        from jobs union all by name from usage
        -- A reading of a fileset or a Unix group names no user. One that is named after a user is that user's own.
        union all by name select * replace (coalesce(user_name, account) as user_name) from storage_usage
    )
)

select
    name,
    case when field = 'user_name' then 'user' when field in ('group_name', 'account', 'project') then 'group' else 'resource' end as kind,
    -- Likewise, an account of a table of jobs that names no user is taken to be a person's own.
    list(distinct if(owner is null and kind = 'group' and is_of_a_table, name, owner)) as users
from (select *, user_name as owner, cluster in (select cluster from jobs where format = 'job_table') as is_of_a_table from held)
unpivot (name for field in (columns(* exclude (owner, is_of_a_table))))
group by all
