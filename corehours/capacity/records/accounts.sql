-- One row per account and version of its cluster's tree in `records`, with the accounts above it.
-- A snapshot holds until the next, and an account's earliest also tells of the time before it.
create table parents as
select cluster, account, parent_account, case when is_first then to_timestamp(0) else snapshot_at end as since
from (
    select
        *,
        row_number() over in_order = 1 as is_first,
        parent_account is distinct from lag(parent_account) over in_order as is_moved
    from (
        select cluster, account, snapshot_at, min(parent_account) as parent_account
        from records
        where user_name is null
        group by all
    )
    window in_order as (partition by cluster, account order by snapshot_at)
)
where is_first or is_moved;

with recursive trees as (
    select versions.*, account, arg_max_null(parent_account, since) as parent_account
    from (select distinct cluster, since as accounts_from from parents) as versions
    inner join parents on versions.cluster = parents.cluster and since <= accounts_from
    group by all
),

climbed as (
    select cluster, accounts_from, account, parent_account as above, [account] as lineage from trees
    union all
    select climbed.cluster, climbed.accounts_from, climbed.account, parent_account, list_prepend(above, lineage)
    from climbed
    left join trees
        on climbed.cluster = trees.cluster and climbed.accounts_from = trees.accounts_from and above = trees.account
    where above is not null and not list_contains(lineage, above)
),

ids as (
    select cluster, account, list(distinct association_id order by association_id) as association_ids
    from records
    group by all
)

select
    cluster,
    account,
    accounts_from,
    lead(accounts_from, 1, '9999-01-01') over (partition by cluster, account order by accounts_from) as accounts_to,
    lineage,
    association_ids
from (select cluster, account, accounts_from, arg_max(lineage, len(lineage)) as lineage from climbed group by all)
left join ids using (cluster, account)
order by all
