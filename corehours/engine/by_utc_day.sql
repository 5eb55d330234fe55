-- Each of `days` once for every day of UTC that it touches, since instants are matched to it by that number.
select month, day, day_from, day_to, unnest(range(day_in_utc(day_from), day_in_utc(day_to) + 1)) as utc_day from days
