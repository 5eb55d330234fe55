select
    source_file,
    month,
    cluster,
    count(*) as count,
    max(source_segment) as last_segment,
    unnest(min({source_line: source_line, message: message, problem_id: problem_id}))
from problems
where severity = 'rejected' and not is_acknowledged
group by source_file, month, cluster
order by all
