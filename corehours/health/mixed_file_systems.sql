-- One row per cluster and set of file systems that `storage_usage` adds up on one day, with the months of such days.
with by_day as (
    select month, cluster, held_on, list(file_system order by file_system) as names
    from (select distinct month, cluster, held_on, file_system from storage_usage)
    group by month, cluster, held_on
    having count(*) > 1
)

select cluster, names, list(distinct month order by month) as months from by_day group by cluster, names order by all
