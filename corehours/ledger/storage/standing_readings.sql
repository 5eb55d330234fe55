-- One row per day in `known_days` and row of `readings` that stands for it, if its kind of owner counts.
-- Filesets or projects, groups and users each cover the same bytes, so of one file system only the first kind counts.
create table listings as
with taken as (
    select
        cluster, snapshot_at, file_system, owner_kind,
        bool_and(group_name = 'root') as is_only_root,
        sum(case when used_bytes > 0 then hash(group_name, user_name, used_bytes) end) as digest
    from readings
    group by all
)

select
    * replace (nullif(named, '') as named),
    -- GPFS lists its root fileset even where no others are used.
    if(owner_kind = 'fileset' and is_only_root, 5, list_position(['fileset', 'project', 'group', 'user'], owner_kind)) as rank
from taken
inner join known_days using (cluster)
where snapshot_at >= read_from and snapshot_at < read_to and coalesce(nullif(file_system, '') = known_days.named, takes_unnamed);

create table counted as
select *, dense_rank() over (order by month, cluster, named) as listed_month, 1::bigint << day(day) as day_bit
from listings
qualify rank = min(rank) over (partition by cluster, day, named);

select readings.* exclude (file_system), named as file_system, month, listed_month, day, day_bit, read_from, day_from, day_to, days_in_month
from readings
inner join counted
    on readings.cluster = counted.cluster and readings.snapshot_at = counted.snapshot_at
    and readings.owner_kind = counted.owner_kind and readings.file_system is not distinct from counted.file_system
