-- One row per day in `known_days` and owner in its `last_readings`, with the group that `grouped` gives at the day's end.
create table owners as
select month, cluster, user_name, listed_name, account, group_name, group_source, member_from, member_to from grouped;

select
    known_days.month,
    known_days.cluster,
    owners.group_name,
    owners.user_name,
    account,
    file_system,
    day as held_on,
    day_from as started_at,
    day_to as ended_at,
    snapshot_at as read_at,
    used_bytes,
    quota_bytes,
    files,
    used_bytes / 2 ** 40 / days_in_month as tib_months,
    quota_bytes / 2 ** 40 / days_in_month as quota_tib_months,
    group_source,
    {{ SOURCE }}
from last_readings as readings
inner join known_days using (cluster, read_from)
inner join owners
    on known_days.month = owners.month and known_days.cluster = owners.cluster
    and readings.user_name is not distinct from owners.user_name and readings.group_name is not distinct from listed_name
where member_from is null or (member_from < day_to and day_to <= member_to)
