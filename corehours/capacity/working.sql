-- One row per job in `runs` and outage in `capacity_spans` that it ran through, with the cores and GPUs that it held.
-- Slurm's jobs go on while the controller is away, and may run during maintenance. What they hold then is not out of use.
with outages as (
    select
        month, cluster, kind, started_at, ended_at, is_whole_cluster, ignores_jobs,
        flatten(list(distinct split(reason, '; '))) as names,
        list(machine_name(node)) as machines
    from capacity_spans
    where origin = 'scheduler' and (is_whole_cluster or (kind = 'planned_down' and not is_estimate))
    group by all
),

held as (
    select
        outages.month, outages.cluster, kind, queue, run_id, cores, gpus, typed_gpus, gpu_type,
        greatest(outages.started_at, held_from) as started_at,
        least(outages.ended_at, held_to) as ended_at,
        case
            when is_whole_cluster or list_contains(names, reservation) then 1
            when ignores_jobs then len(list_intersect(machines_in(hosts), machines)) / len(machines_in(hosts))
        end * core_seconds / nullif(cores * seconds_between(held_from, held_to), 0) as share
    from outages
    inner join runs on outages.cluster = runs.cluster and held_from < outages.ended_at and held_to > outages.started_at
    where role = 'run'
)

select
    month, cluster, queue, started_at, ended_at,
    'working_' || kind as kind,
    'scheduler' as origin,
    cores * share as cores,
    gpus * share as gpus,
    nullif(array_to_string([
        each.gpu_type || '=' || each.gpus * share for each in typed_counts(coalesce(typed_gpus, gpu_type || '=' || gpus))
    ], ','), '') as typed_gpus
from (select * exclude (share), max(share) as share from held group by all)
where share > 0
