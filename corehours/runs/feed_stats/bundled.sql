-- The `placed` spans, added up as far as `feed_days` and `feed_months` allow. Those that leave their month keep their times.
create table bundles as
select
    month,
    cluster,
    role,
    held_from is not null and core_seconds > 0 as is_used,
    is_inside,
    reaches_from,
    reaches_to,
    case when not is_inside then held_from end as since,
    case when not is_inside then held_to end as until,
    greatest(ceil(seconds_between(held_from, held_to) / 86400)::bigint, getvariable('least_days')) as days,
    day_in_utc(coalesce(ended_at, held_to)) as last_day,
    count(*) as spans,
    exact_sum(case when held_from is not null then core_seconds end) as core_seconds,
    min(coalesce(ended_at, held_to)) as first_at,
    max(coalesce(ended_at, held_to)) as last_at,
    sum(duplicates) as duplicates,
    count(case when role = 'run' and started_at is not null and ended_at is null then 1 end) as running,
    count(case when code is not null then case when code in getvariable('rejections') then 1 end end) as rejected,
    sum(case when code is not null then hash(code, detail, core_hours_at_stake, digest) end) as problems_digest,
    sum(digest) as digest
from placed
group by all;

select *, getvariable('format') as format from bundles
