-- The `placed` spans, added up as far as `feed_holders` allows, and those again for `feed_days` and `feed_months`.
-- Those that leave their month keep their times.
set variable needs_holders = (select are_several from extracts);
create table held_bundles as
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
    role = 'run' and started_at is not null and ended_at is null as is_running,
    case when getvariable('needs_holders') then queue end as queue,
    case when getvariable('needs_holders') and user_name is not null then (hash(user_name, shifted(user_name)) >> 1)::bigint end as user_hash,
    count(*) as spans,
    exact_sum(case when held_from is not null then core_seconds end) as core_seconds,
    min(coalesce(ended_at, held_to)) as first_at,
    max(coalesce(ended_at, held_to)) as last_at,
    max(case when getvariable('needs_holders') then coalesce(eligible_at, submitted_at, started_at, ended_at) end) as last_submitted_at,
    sum(duplicates) as duplicates,
    count(case when code is not null then case when code in getvariable('rejections') then 1 end end) as rejected,
    sum(case when code is not null then hash(code, detail, core_hours_at_stake, digest) end) as problems_digest,
    sum(digest) as digest
from placed
group by all;

create table bundles as
select
    month, cluster, role, is_used, is_inside, reaches_from, reaches_to, since, until, days, last_day,
    sum(spans) as spans,
    exact_sum(core_seconds) as core_seconds,
    min(first_at) as first_at,
    max(last_at) as last_at,
    sum(duplicates) as duplicates,
    coalesce(sum(spans) filter (is_running), 0) as running,
    sum(rejected) as rejected,
    sum(problems_digest) as problems_digest,
    sum(digest) as digest
from held_bundles
group by all;

select *, getvariable('format') as format from bundles
