-- One row per period and breakdown of `placed`: the space that it held and was granted, its peak, and its files.
-- Whole numbers are added up first, so that a month of 3 TiB comes to exactly 3.
with by_length_of_month as materialized (
    select
        period,
        breakdown,
        day(last_day(day)) as days_in_month,
        sum(used_bytes) / 2 ** 40 / days_in_month as tib_months,
        sum(quota_bytes) / 2 ** 40 / days_in_month as quota_tib_months,
        max(used_bytes) as peak_bytes,
        arg_max_null(files, day) as files,
        max(day) as latest_day,
        count(*) = bit_count(bit_or(1::bigint << day(day))) as has_one_row_a_day,
        count(quota_bytes) < count(*) as has_no_limit,
        bit_or(too_high) as too_high,
        bit_or(estimated) as estimated,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial
    from placed
    group by period, breakdown, days_in_month
),

-- Adding up by day is slow, so it is done only where a day may have several rows.
by_day as (
    select period, breakdown, day, sum(used_bytes) as peak_bytes, case when count(files) = count(*) then sum(files) end as files
    from placed
    semi join by_length_of_month as summed
        on not has_one_row_a_day and placed.period = summed.period and placed.breakdown is not distinct from summed.breakdown
    group by period, breakdown, day
)

select
    period,
    breakdown,
    exact_sum(tib_months) as tib_months,
    exact_sum(quota_tib_months) as quota_tib_months,
    max(peak_bytes) / 2 ** 40 as peak_tib,
    arg_max_null(files, day)::bigint as files,
    bool_or(has_no_limit) as has_no_limit,
    bit_or(too_high) as too_high,
    bit_or(estimated) as estimated,
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from (
    select *, case when has_one_row_a_day then latest_day end as day from by_length_of_month
    union all by name
    from by_day
)
group by period, breakdown
