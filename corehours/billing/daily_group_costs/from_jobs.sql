-- One row per piece of `rated` usage and day that it reaches, with that day's part. A refunded job is not `kept`.
select
    month,
    cluster,
    group_name,
    gpu_type,
    account,
    day,
    greatest(started_at, day_from) as placed_at,
    share_within(started_at, ended_at, day_from, day_to) as part,
    {% for each in MEASURES %} {{ each.stored_as }} * part as {{ each.stored_as }},
    {% endfor %}
    {% for each in PRICED_MEASURES %}
    case when dearest is null or dearest = '{{ each.name }}' then cost_of_{{ each.name }} * part end as cost_of_{{ each.name }},
    {% endfor %}
    amount * part as amount,
    (refunded_job is null)::integer as kept
from (select *, unnest(range(day_in_utc(started_at), day_in_utc(ended_at) + 1)) as utc_day from rated)
inner join by_utc_day using (utc_day, month)
where reaches(started_at, ended_at, day_from, day_to) and utc_day = day_in_utc(greatest(started_at, day_from))
