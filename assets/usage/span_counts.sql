select
    cluster,
    coalesce(sum(duplicates), 0)::bigint as duplicates,
    count(*) filter (severity = 'rejected') as rejected,
    sum(case when severity is not null
        then hash(message, filed_at, source_id, source_segment, source_line) end)::varchar
        as problems_digest,
    sum(case when role = 'part' then hash(job_id, started_at, cpu_seconds) end)::varchar as parts_digest
from result
group by all
order by all
