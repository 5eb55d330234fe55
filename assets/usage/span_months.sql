-- Which months a file of spans bears on, with a digest of what it holds for each. The ledger's fingerprints come from
-- these, so a month is left alone when a change to this file lies outside it.
with spans as not materialized (
    select
        cluster,
        role,
        held_from,
        held_to,
        filed_at,
        core_seconds,
        least(held_from, filed_at) as first_at,
        greatest(held_to, filed_at) as last_at,
        hash(*columns(* exclude (duplicates, severity, message))) as digest
    from result
    where role <> 'note'
),

placed as (
    select *, getvariable('month') as month, core_seconds as seconds_inside
    from spans
    where first_at is null or (first_at >= month_start() and last_at < month_end())
    union all
    select
        spans.*,
        calendar.month,
        core_seconds * case
            when held_from = held_to then (held_from >= month_from and held_from < month_to)::int
            else greatest(seconds_between(greatest(held_from, month_from), least(held_to, month_to)), 0)
                / seconds_between(held_from, held_to)
        end
    from spans
    inner join calendar on first_at < month_to and last_at >= month_from
    where first_at < month_start() or last_at >= month_end() or (month_start() is null and first_at is not null)
)

select
    cluster,
    month,
    sum(digest)::varchar as digest,
    bool_or(role = 'run') as has_runs,
    count(*) filter (role in ('run', 'usage') and held_from is not null and seconds_inside > 0) > 0 as has_usage,
    exact_sum(case when role = 'capacity' then seconds_inside end) as capacity_core_seconds
from placed
group by all
order by all
