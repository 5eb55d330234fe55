-- One row per cluster and set of file systems that `owner_days` has on one day, with the months of such days.
with by_day as (
    select month, cluster, day, list(file_system order by file_system) as names
    from (select month, cluster, file_system, bit_or(days) as days from owner_days group by all), range(1, 32) as numbers (day)
    where days & (1::bigint << day) > 0
    group by month, cluster, day
    having count(*) > 1
)

select cluster, names, list(distinct month order by month) as months from by_day group by cluster, names order by all
