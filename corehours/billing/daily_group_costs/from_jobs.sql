-- One row per piece of `rated` usage and day that it reaches, with that day's part. A refunded job has none.
select
    month, cluster, group_name, user_name, gpu_type, account, day, resolved_rate, dearest, has_whole_job_price,
    greatest(started_at, day_from) as placed_at,
    case when refunded_job is null then share_within(started_at, ended_at, day_from, day_to) else 0 end as part,
    {% for each in ALL_MEASURES %} {{ each.stored_as }} * part as {{ each.stored_as }},
    {% endfor %}
from (select *, unnest(range(day_in_utc(started_at), day_in_utc(ended_at) + 1)) as utc_day from rated)
inner join by_utc_day using (utc_day, month)
where reaches(started_at, ended_at, day_from, day_to) and utc_day = day_in_utc(greatest(started_at, day_from))
