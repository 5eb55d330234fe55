-- One row per line in `unended` whose last figure may be cut off, judged by its owner's reading before, else after.
-- A lost digit leaves a tenth at most. So a third or more is taken as whole, and so is 0, which begins no longer figure.
-- An owner with no other reading is doubted if it is new among earlier ones: a table of one time may have been typed.
with compared as (
    select *, [used_bytes, quota_bytes, files] as figures, coalesce(lag(figures) over own, lead(figures) over own) as beside
    from readings
    semi join (from readings semi join unended using (source_segment)) as doubted
        on readings.cluster = doubted.cluster and readings.user_name is not distinct from doubted.user_name
        and readings.group_name is not distinct from doubted.group_name
    window own as (partition by cluster, file_system, group_name, user_name order by snapshot_at, source_segment, source_line)
)

select cluster, epoch(snapshot_at) as nearby_at, 'cut_reading' as code, last_column as detail, {{ SOURCE }}
from (select *, list_position(['used_bytes', 'quota_bytes', 'files'], last_column) as place from compared inner join unended using (source_segment))
inner join (select cluster, min(snapshot_at) as first_at from readings group by cluster) using (cluster)
where figures[place] is distinct from 0 and (coalesce(figures[place], 0) < beside[place] / 3 or (beside is null and snapshot_at > first_at))
order by all
