-- One row per instant, other than midnight, at which `availability` begins or the tree of `accounts` changes.
with moments as (
    select min(started_at) as cut_at from availability group by month, cluster, scope, name, resource
    union
    select accounts_from from accounts
)

select calendar_month as month, cut_at
from moments
cross join site_zone
inner join calendar on cut_at >= calendar_from and cut_at < calendar_to
where timezone(zone, cut_at)::time <> '00:00'
order by all
