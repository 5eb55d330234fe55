-- One row per period and breakdown of `placed`: how many jobs started, were given up or still wait, and their waits.
with waits as (
    select
        *,
        ended_at is not null or is_failed is not null or has_vanished as is_over,
        case when submitted_at <= started_at then seconds_between(submitted_at, started_at) end as wait,
        case when eligible_at <= started_at then seconds_between(greatest(eligible_at, waiting_since), started_at) end
            as eligible_wait
    from placed
)

select
    period,
    breakdown,
    count(started_at) as jobs_started,
    sum(case when started_at is null and is_over then coalesce(tasks, 1) else 0 end) as jobs_given_up,
    sum(case when started_at is null and not is_over then coalesce(tasks, 1) else 0 end) as jobs_still_waiting,
    median(case when started_at is null and submitted_at <= ended_at then seconds_between(submitted_at, ended_at) end)
        as median_given_up_wait_seconds,
    quantile_cont(wait, [0.5, 0.9])[1] as median_wait_seconds,
    quantile_cont(wait, [0.5, 0.9])[2] as p90_wait_seconds,
    exact_sum(wait) / count(wait) as mean_wait_seconds,
    quantile_cont(eligible_wait, [0.5, 0.9])[1] as median_eligible_wait_seconds,
    quantile_cont(eligible_wait, [0.5, 0.9])[2] as p90_eligible_wait_seconds,
    exact_sum(eligible_wait) / count(eligible_wait) as mean_eligible_wait_seconds,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial,
    min(cores) as fewest_cores
from waits
group by period, breakdown
