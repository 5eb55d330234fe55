-- One row per month, with a digest of the node sizes in `result` that hold in it.
select calendar_month as reached, sum(digest) as digest
from (select sized_from, sized_before, sum(hash(cluster, machine, machine_cores)) as digest from result group by all)
inner join calendar on calendar_month >= sized_from and calendar_month < sized_before
group by all
