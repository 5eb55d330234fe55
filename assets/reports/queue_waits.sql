with waits as (
    select
        *,
        case when submitted_at <= started_at then seconds_between(submitted_at, started_at) end as wait,
        case when eligible_at <= started_at then seconds_between(eligible_at, started_at) end as eligible_wait
    from placed
)

select
    period,
    heading,
    count(*) as jobs_started,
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
group by period, heading
