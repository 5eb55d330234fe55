-- One row per day and owner in `standing_readings`: its last reading, with the group that `grouped` gives at the day's end.
create table owners as
select
    row_number() over () as owner, month, cluster, file_system, user_name, account, group_name, group_source,
    listed_month, listed_name, has_repeats, left_in, member_from, member_to
from grouped;

create view storage_owners as select owner, month, cluster, file_system, user_name, account, group_name, group_source from owners;

-- Joined on the three columns one by one, DuckDB would first pair each owner with each day, and hold all of those.
with owned as not materialized (
    select readings.*, owner, has_repeats
    from standing_readings as readings
    inner join owners
        on (readings.listed_month, readings.user_name, readings.group_name)
        is not distinct from (owners.listed_month, owners.user_name, listed_name)
    where (member_from is null or (member_from < day_to and day_to <= member_to)) and read_from is distinct from left_in
),

-- Most owners are listed once a day, and need no sorting. Of two for the same time, the one read later corrects the other.
last_readings as (
    from owned where not has_repeats
    union all
    from owned
    where has_repeats
    qualify row_number() over (partition by owner, day, part order by snapshot_at desc, source_segment desc, source_line desc) = 1
)

select
    owner,
    day as held_on,
    day_from as started_at,
    day_to as ended_at,
    snapshot_at as read_at,
    used_bytes,
    quota_bytes,
    files,
    used_bytes / 2 ** 40 / days_in_month as tib_months,
    quota_bytes / 2 ** 40 / days_in_month as quota_tib_months,
    {{ SOURCE }}
from last_readings
