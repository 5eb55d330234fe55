-- One row per problem in `of_lines`, `cut_readings`, `spans`, `runaways` and `of_files`, with its month, id and wording.
create macro worded(wording, job_id, core_hours, detail) as format(
    replace(replace(replace(wording, '{job}', '{0}'), '{hours}', '{1}'), '{detail}', '{2}'),
    coalesce(job_id, ''),
    coalesce(format('{:.2f} core-hours', core_hours), 'its hours'),
    coalesce(detail, '')
);

-- A job that has not ended is no problem while it may still be running.
with reached as (
    select cluster, format, max(ended_at) as records_end from coverage group by all
),

doubted as (
    select spans.*
    from spans
    left join reached using (cluster, format)
    where case when code = 'start_without_end' then plus_seconds(started_at, time_limit_seconds + 3600) < records_end
        else code is not null end
),

of_records as (
    select * exclude (nearby_at), to_timestamp(nearby_at) as happened_at from (from of_lines union all by name from cut_readings)
    union all by name
    select
        cluster, job_id, code, detail, core_hours_at_stake, {{ SOURCE }},
        coalesce(filed_at, held_to) as happened_at
    from (from doubted union all by name from runaways)
),

dated as (
    select of_records.* exclude (happened_at), coalesce(calendar_month, nearby_month) as month
    from of_records
    left join calendar on happened_at >= calendar_from and happened_at < calendar_to
    left join nearby using (source_segment)
),

-- Each segment sums up its own. The count is part of the id, so that more of them are not taken as acknowledged.
merged as (
    select * replace (regexp_replace(detail, '^\d+', format('{:,}', lines)) as detail), lines::varchar as file_version
    from (
        select *, sum(split_part(detail, ' ', 1)::bigint) over in_month as lines
        from dated
        where code = 'many_rejections'
        window in_month as (partition by cluster, source_id, month)
        qualify row_number() over (in_month order by source_line, source_segment) = 1
    )
)

select
    *,
    left(md5(concat_ws('|', coalesce(source_id, source_file), file_version, source_line, code)), 10) as problem_id
from (
    from dated where code <> 'many_rejections'
    union all by name select * exclude (lines) from merged
    union all by name from of_files
)
left join problem_kinds using (code)
