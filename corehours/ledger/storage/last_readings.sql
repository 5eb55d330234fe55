-- One row per owner and day on which `readings` were taken: the day's last one, if its kind of owner counts.
-- Filesets or projects, groups and users each cover the same bytes, so of one file system only the first kind counts.
create table listings as
with taken as (
    select cluster, snapshot_at, file_system, owner_kind, bool_and(group_name = 'root') as is_only_root from readings group by all
),

-- A CSV file need not name its file system. On a day with other listings, it is taken to be of theirs.
dated as (
    select
        taken.*,
        read_from,
        coalesce(file_system, min(file_system) over (partition by taken.cluster, read_from), '') as named,
        -- GPFS lists its root fileset even where no others are used.
        if(owner_kind = 'fileset' and is_only_root, 5, list_position(['fileset', 'project', 'group', 'user'], owner_kind)) as rank
    from taken
    inner join (select distinct cluster, read_from, read_to from known_days) as days
        on taken.cluster = days.cluster and snapshot_at >= read_from and snapshot_at < read_to
)

select *, dense_rank() over (order by cluster, read_from, named) as listed_day
from dated
qualify rank = min(rank) over (partition by cluster, read_from, named);

create view counted as
select readings.* exclude (file_system), nullif(named, '') as file_system, read_from, listed_day
from readings
inner join listings
    on readings.cluster = listings.cluster and readings.snapshot_at = listings.snapshot_at
    and readings.owner_kind = listings.owner_kind and readings.file_system is not distinct from listings.file_system;

-- Most days list each owner once, and need no sorting.
create table days_with_repeats as
select listed_day from counted group by listed_day having count(*) > count(distinct hash(group_name, user_name, part));

from counted where listed_day not in (from days_with_repeats)
union all
-- Of two for the same time, the one that was read later corrects the other.
from counted
where listed_day in (from days_with_repeats)
qualify row_number() over (
    partition by listed_day, group_name, user_name, part order by snapshot_at desc, source_segment desc, source_line desc
) = 1
