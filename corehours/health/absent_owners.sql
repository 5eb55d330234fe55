-- The owners in `storage_usage` that hold something before and after some of a month's days, and nothing on those.
with known as (
    select cluster, held_on, dense_rank() over (partition by cluster order by held_on) as place
    from (select distinct cluster, held_on from storage_usage)
),

held as (
    select cluster, group_name, account, user_name, place, held_on,
        lead(place) over own as next_place,
        lead(held_on) over own as next_day,
        least(used_bytes, lead(used_bytes) over own) as bytes
    from storage_usage
    inner join known using (cluster, held_on)
    window own as (partition by cluster, account, user_name order by held_on)
)

select cluster, list(distinct group_name order by group_name) as groups, min(held_on + 1) as first_day, max(next_day - 1) as last_day
from held
where next_place > place + 1 and bytes > 0 and $month between strftime(held_on + 1, '%Y-%m') and strftime(next_day - 1, '%Y-%m')
group by cluster
order by cluster
