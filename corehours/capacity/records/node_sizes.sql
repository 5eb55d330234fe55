-- One row per machine in `node_states` and stretch in which it kept its size, or lay between snapshots of two sizes.
-- Its first size serves from the start of that month, and for all earlier time if that is its cluster's first month.
with compared as (
    select *, cores is distinct from lag(cores) over (partition by cluster, node order by first_seen_at) as is_resized
    from node_states
    where cores > 0
),

steady as materialized (
    select
        cluster, machine_name(node) as machine, cores,
        min(month) as month, min(first_seen_at) as first_at, max(last_seen_at) as last_at
    from (select *, count_if(is_resized) over (partition by cluster, node order by first_seen_at) as stretch from compared)
    group by cluster, node, cores, stretch
),

-- Of nodes that are one machine, the largest counts.
seen as (
    select cluster, machine, seen_at, max(cores) as machine_cores
    from (select cluster, machine, unnest([first_at, last_at]) as seen_at from steady)
    inner join steady using (cluster, machine)
    where seen_at between first_at and last_at
    group by all
),

followed as (
    select *, lead(machine_cores, 1, machine_cores) over (partition by cluster, machine order by seen_at) as next_cores
    from seen
),

firsts as (
    select cluster, machine, min(month) as month, arg_min(cores, (first_at, -cores)) as machine_cores, min(first_at) as first_at
    from steady
    group by all
),

changes as (
    select cluster, machine, machine_cores, next_cores, seen_at as sized_from
    from followed
    qualify (machine_cores, next_cores)
        is distinct from lag((machine_cores, next_cores)) over (partition by cluster, machine order by seen_at)
    union all
    select
        cluster, machine, machine_cores, null,
        if(month = min(month) over (partition by cluster), to_timestamp(0), calendar_from) as since
    from firsts
    inner join calendar on month = calendar_month
    qualify since < first_at
)

select *, lead(sized_from, 1, '9999-01-01 00:00Z'::timestamptz) over (partition by cluster, machine order by sized_from) as sized_before
from changes
order by cluster, machine, sized_from
