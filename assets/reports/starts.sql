-- Each run on the day that it started. One with several types of GPU is counted under the first.
with by_utc_day as (
    select month, day, day_from, day_to, unnest(range(day_in_utc(day_from), day_in_utc(day_to) + 1)) as utc_day from days
)

select
    jobs.* exclude (month) replace (split_part(gpu_type, '+', 1) as gpu_type),
    by_utc_day.month,
    day,
    started_at as placed_at,
    case {% for size in JOB_SIZES %} when cores <= {{ size.most_cores }} then '{{ size.name }}' {% endfor %} end as job_size
from jobs
inner join by_utc_day on day_in_utc(started_at) = utc_day
where started_at >= day_from and started_at < day_to and left_out is null
