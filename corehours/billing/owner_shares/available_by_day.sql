-- One row per day and a cluster's cores, GPUs or GPU type: the seconds installed and available, from `availability`.
select
    cluster,
    resource,
    name as gpu_type,
    day,
    exact_sum(installed * seconds_between(greatest(started_at, day_from), least(ended_at, day_to))) as installed,
    exact_sum((installed - down - planned_down) * seconds_between(greatest(started_at, day_from), least(ended_at, day_to)))
        as available
from availability
inner join days using (month)
where scope <> 'queue' and reaches(started_at, ended_at, day_from, day_to)
group by all
order by all
