with alike as (
    select
        severity,
        code,
        count(*) as count,
        nullif(exact_sum(core_hours_at_stake), 0) as core_hours,
        unnest(min({source_file: source_file, source_line: source_line, problem_id: problem_id, message: message}))
    from problems
    where not is_acknowledged
    group by severity, code
)

select
    *,
    sum(part_where(severity = 'rejected', count)) over () as all_rejected,
    sum(part_where(severity = 'warning', count)) over () as all_warnings
from alike
order by core_hours desc nulls last, severity, count desc, source_file, source_line
limit $most
