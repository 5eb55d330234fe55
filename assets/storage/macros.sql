-- The bounds of the month being built. Both are null for records that have no time at all.
create macro month_start() as to_timestamp(getvariable('month_start')::double);
create macro month_end() as to_timestamp(getvariable('month_end')::double);

create macro seconds_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 1e6;
create macro plus_seconds(instant, seconds) as make_timestamptz(epoch_us(instant) + (seconds * 1e6)::bigint);

-- Adding doubles depends on their order, which depends on how files arrived. Whole numbers add up exactly.
create macro exact_sum(x) as sum(floor(x)) + sum(((x - floor(x)) * 1e15)::bigint) / 1e15;
create macro hours(seconds) as exact_sum(seconds) / 3600;
create macro percent(part, whole) as 100 * part / nullif(whole, 0);
