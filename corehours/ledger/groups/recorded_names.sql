-- One row per cluster, field and name in `grouped` or `accounts`.
with named as (
    select
        cluster as own_cluster, cluster, user_name,
        case when coalesce(lower(nfc_normalize(user_name)), '') not in (from always_listed) then group_name end as group_name,
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    from grouped
    union all by name
    select cluster as own_cluster, account from accounts
)

select distinct own_cluster as cluster, field, name
from (unpivot named on columns(* exclude (own_cluster)) into name field value name)
order by all
