-- One row per piece of `rated` usage and day that it reaches, with that day's part. A refunded job has none.
select
    month, cluster, group_name, user_name, gpu_type, account, day, resolved_rate, dearest, has_whole_job_price,
    greatest(started_at, day_from) as placed_at,
    case when refunded_job is null then share_within(started_at, ended_at, day_from, day_to) else 0 end as part,
    {% for each in ALL_MEASURES %} {{ each.stored_as }} * part as {{ each.stored_as }},
    {% endfor %}
from (select *, utc_days_of(started_at, ended_at) as utc_days from rated)
inner join by_utc_days using (month, utc_days)
where reaches(started_at, ended_at, day_from, day_to)
