-- Each row of a closed month's table, under its cluster's present name from `renames`.
select frozen.* replace (coalesce(present_name, frozen.cluster) as cluster)
from {{ rows }} as frozen
left join renames using (month, cluster)
