-- One row per reservation in `reservations`, numbered, with the time at which it really began to hold its nodes.
-- With FORCE_START a reservation may start in the past, yet holds its nodes only from when it was made. Slurm counts
-- UnusedWall from then, up to the last whole hour.
with numbered as (
    select *, row_number() over () as reservation, least(ends_at, date_trunc('hour', exported_at)) as counted_until
    from reservations
),

forced as (
    select
        reservation,
        any_value(unused_wall_seconds) + coalesce(exact_sum(
            core_seconds * share_within(held_from, held_to, starts_at, counted_until) / numbered.cores
        ), 0) as held_seconds
    from numbered
    left join (select * rename (reservation as name) from forced_runs where role = 'run') as runs
        on numbered.cluster = runs.cluster and numbered.name = runs.name and held_from < counted_until and held_to > starts_at
    where contains(flags, 'FORCE_START')
    group by reservation
)

select * replace (greatest(starts_at, plus_seconds(counted_until, -round(held_seconds))) as starts_at)
from numbered
left join forced using (reservation)
