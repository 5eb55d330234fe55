-- One row per month, with a digest of the node sizes in `result` up to its end, since a run may have started earlier.
select calendar_month as reached, sum(digest) as digest
from (select sized_from, sum(hash(cluster, machine, machine_cores, next_cores, sized_from)) as digest from result group by all)
inner join calendar on sized_from < calendar_to
group by all
