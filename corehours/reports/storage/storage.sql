-- One row per period and breakdown of `placed`: the space that it held and was granted, its peak, and its files.
with by_day as (
    select
        period,
        breakdown,
        day,
        sum(used_bytes) as used_bytes,
        sum(quota_bytes) as quota_bytes,
        case when count(files) = count(*) then sum(files) end as files,
        count(quota_bytes) < count(*) as has_no_limit,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial
    from placed
    group by period, breakdown, day
),

-- Whole numbers are added up first, so that a month of 3 TiB comes to exactly 3.
by_length_of_month as (
    select
        period,
        breakdown,
        day(last_day(day)) as days_in_month,
        sum(used_bytes) / 2 ** 40 / days_in_month as tib_months,
        sum(quota_bytes) / 2 ** 40 / days_in_month as quota_tib_months,
        max(used_bytes) / 2 ** 40 as peak_tib,
        arg_max_null(files, day) as files,
        max(day) as latest_day,
        bool_or(has_no_limit) as has_no_limit,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial
    from by_day
    group by period, breakdown, days_in_month
)

select
    period,
    breakdown,
    exact_sum(tib_months) as tib_months,
    exact_sum(quota_tib_months) as quota_tib_months,
    max(peak_tib) as peak_tib,
    arg_max_null(files, latest_day)::bigint as files,
    bool_or(has_no_limit) as has_no_limit,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from by_length_of_month
group by period, breakdown
