-- One row per month and cluster with owners in `owner_days` that hold something before and after some days, but lack those.
with owners as (
    select *, dense_rank() over (order by cluster, file_system) as series from owner_days
),

known as (
    select *, row_number() over (partition by series order by day) as place
    from (
        select *, (month || '-01')::date + (number - 1)::integer as day, 1::bigint << number as day_bit
        from (select series, cluster, month, bit_or(days) as known_days from owners group by all), range(1, 32) as numbers (number)
        where known_days & day_bit > 0
    )
),

-- Most owners have all of a month's days, and get one row for those. The others get one for each day.
stretches as (
    select series, month, count(*) as length, min(place) as place, min(day) as first_day, max(day) as last_day,
        min(day_bit) as first_bit, max(day_bit) as last_bit, grouping(day) = 1 as is_whole
    from known
    group by grouping sets ((series, month), (series, month, day))
),

absent as (
    select cluster, group_name, last_day as seen_on, lead(first_day) over own as back_on
    from (select *, days = known_days as is_whole from owners inner join (select distinct series, month, known_days from known) using (series, month))
    inner join stretches using (series, month, is_whole)
    where days & first_bit > 0
    window own as (partition by series, account, user_name, part order by place)
    qualify lead(place) over own > place + length and days_in_use & last_bit > 0 and lead(days_in_use & first_bit) over own > 0
)

-- An owner that stays away for longer had left.
select month, cluster, list(distinct group_name order by group_name) as groups, min(seen_on + 1) as first_day, max(back_on - 1) as last_day
from absent
inner join (select distinct cluster, month from known) using (cluster)
where date_diff('month', seen_on, back_on) <= 2 and month between strftime(seen_on + 1, '%Y-%m') and strftime(back_on - 1, '%Y-%m')
group by month, cluster
order by month, cluster
