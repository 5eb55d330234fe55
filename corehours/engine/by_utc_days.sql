-- Each of `{{ parts }}`, once for every `utc_days` that a stretch within its month can have if it meets that part.
-- Matching stretches by that number is far quicker than comparing each with every part.
with firsts as (
    select {{ parts }}.*, month_to, unnest(range(day_in_utc(month_from), day_in_utc({{ until }}) + 1)) as first_day
    from {{ parts }}
    inner join months using (month)
),

pairs as (
    select *, unnest(range(greatest(first_day, day_in_utc({{ since }})), day_in_utc(month_to) + 1)) as last_day from firsts
)

select * exclude (month_to, first_day, last_day), pair_of_days(first_day, last_day) as utc_days from pairs
