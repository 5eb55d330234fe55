-- One row per cluster, list of hosts in `host_lists` and stretch in which `node_sizes` has the same for all its machines.
-- Between snapshots of two sizes, either may hold. Before the first snapshot, the size is only supposed.
set variable has_sizes = (select count(*) > 0 from node_sizes);

create table sizes_of_hosts as
with lists as (
    select *, machines_in(hosts) as machines, row_number() over () as list_id
    from (
        select cluster, hosts, min(started_at) as first_start, max(started_at) as last_start
        from host_lists
        where getvariable('has_sizes')
        group by all
    )
),

sized as materialized (
    select list_id, listed, machine_cores, next_cores, sized_from, sized_before
    from (select cluster, list_id, first_start, last_start, len(machines) as listed, unnest(machines) as machine from lists)
    inner join node_sizes using (cluster, machine)
    where sized_from <= last_start and first_start < sized_before
),

summed as (
    select
        list_id,
        changed_at as sized_from,
        min(sized_before) as sized_before,
        count(*) as nodes,
        sum(least(machine_cores, next_cores)) as least_cores,
        sum(greatest(machine_cores, next_cores)) as most_cores,
        bool_or(machine_cores is distinct from next_cores) as is_size_unsure
    from (select distinct list_id, sized_from as changed_at from sized)
    inner join sized using (list_id)
    where sized.sized_from <= changed_at and changed_at < sized.sized_before
    group by list_id, changed_at, listed
    having count(*) = listed
)

select cluster, hosts, summed.* exclude (list_id) from summed inner join lists using (list_id);

from sizes_of_hosts
