with timed as (
    select * exclude ("at"), to_timestamp("at") as happened_at from of_lines
    union all by name
    select
        cluster,
        source_id,
        source_file,
        source_line,
        source_segment,
        severity,
        message,
        coalesce(filed_at, held_to) as happened_at
    from spans
    where severity is not null
),

of_records as (
    select timed.* exclude (happened_at), coalesce(calendar.month, nearby.month) as month
    from timed
    left join calendar on happened_at >= month_from and happened_at < month_to
    left join nearby using (source_segment)
)

select * exclude (reason), reason is not null as is_acknowledged, reason as acknowledged_reason
from (
    select
        * exclude (file_version),
        left(md5(concat_ws('|', coalesce(source_id, source_file), file_version, source_line, severity, cause_of(message))), 10)
            as problem_id
    from (from of_records union all by name from of_files)
)
left join acknowledged using (problem_id)
order by cluster, source_file, source_line, message
