select cluster, month, code, count(*) as count, exact_sum(core_hours_at_stake) as core_hours, min(problem_id) as problem_id
from problems
where severity = 'warning' and core_hours_at_stake > 0 and not is_acknowledged and month is not null
group by all
order by all
