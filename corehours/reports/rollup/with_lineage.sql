-- Each row of the roll-up's source, with its account's place in the tree at that time, from `accounts`.
select {{ rows }}.*, lineage, accounts_from, accounts_to
from {{ rows }}
left join accounts
    on {{ rows }}.cluster = accounts.cluster and {{ rows }}.account = accounts.account
    and placed_at >= accounts_from and placed_at < accounts_to
