-- One row per month, cluster and list of hosts in `host_lists`, with their cores, if `node_sizes` has every machine.
create table sizes_by_month as
select month, cluster, machine, machine_cores
from node_sizes
inner join months on month >= sized_from and month < sized_before;
set variable has_sizes = (select count(*) > 0 from sizes_by_month);

create table sizes_of_hosts as
with lists as (
    select cluster, hosts, machines_in(hosts) as machines
    from (select distinct cluster, hosts from host_lists where getvariable('has_sizes'))
)
select month, cluster, hosts, count(*) as nodes, sum(machine_cores) as cores_of_hosts
from (select cluster, hosts, len(machines) as listed, unnest(machines) as machine from lists)
inner join sizes_by_month using (cluster, machine)
group by month, cluster, hosts, listed
having count(*) = listed;

from sizes_of_hosts
