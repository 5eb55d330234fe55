-- Rated usage, less refunds, cut at the end of each day.
with by_utc_day as (
    select month, day, day_from, day_to, unnest(range(day_in_utc(day_from), day_in_utc(day_to) + 1)) as utc_day from days
)

select
    month,
    cluster,
    group_name,
    day,
    {% for each in MEASURES %} {{ each.stored_as }} * share_within(started_at, ended_at, day_from, day_to) as {{ each.stored_as }},
    {% endfor %}
    amount * share_within(started_at, ended_at, day_from, day_to) as amount
from (
    select *, unnest(range(day_in_utc(started_at), day_in_utc(ended_at) + 1)) as utc_day
    from rated
    semi join allocated using (month, group_name)
    where refunded_job is null
)
inner join by_utc_day using (utc_day, month)
where reaches(started_at, ended_at, day_from, day_to) and utc_day = day_in_utc(greatest(started_at, day_from))
