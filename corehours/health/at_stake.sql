-- An unknown number of hours counts as some. A runaway job has a finding of its own, for every month that it reaches.
select
    cluster,
    month,
    code,
    count(*) as count,
    case when count(core_hours_at_stake) = count(*) then exact_sum(core_hours_at_stake) end as core_hours,
    min(problem_id) as problem_id,
    max(source_segment) as last_segment
from problems
where severity = 'warning' and core_hours_at_stake is distinct from 0 and not is_acknowledged and code <> 'runaway_job'
group by all
order by all
