-- One row per month, cluster and segment in which an owner in `standing_readings` has different figures at one time.
select distinct month, cluster, source_segment
from standing_readings
where listed_month in (select listed_month from listed_owners where has_repeats)
group by month, cluster, source_segment, day, snapshot_at, file_system, part, group_name, user_name
having min(used_bytes) < max(used_bytes)
order by all
