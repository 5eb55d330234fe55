-- One row per month, owner and purchase in `entitlements`, with the part used, and flags from `cluster_months`.
select entitlements.*, percent(used_hours, entitled_hours) as used_pct, is_provisional, is_partial or missing is not null as is_partial
from entitlements
inner join cluster_months using (month, cluster)
order by cluster, group_name, name, unit, gpu_type, owned
