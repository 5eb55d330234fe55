-- What each submitter's total gained up to each of a month's snapshots, where anything happened.
-- `records` holds all earlier months too.
create table times as
select month, cluster, snapshot_at, lag(snapshot_at) over in_order as previous_at, lead(snapshot_at) over in_order as next_at
from (select distinct cluster, snapshot_at from snapshots)
inner join months on snapshot_at < month_to
window in_order as (partition by month, cluster order by snapshot_at);

create table horizons as
select month, month_from, month_to, least(min(previous_at) filter (snapshot_at >= month_from), month_from) as look_back_to
from months
left join times using (month)
group by month, month_from, month_to;

-- The variable lets DuckDB skip the files that no month looks back to.
set variable earliest = (select min(look_back_to) from horizons);
create view in_sight as
from records
inner join horizons on snapshot_at >= look_back_to and snapshot_at < month_to
where snapshot_at >= getvariable('earliest');

create macro states_total(weighted, plain) as coalesce(weighted, plain) is not null;

-- A submitter that the last earlier snapshot lacks is compared with its last sighting, however long ago.
create table returning_names as
select month, month_from, cluster, name
from in_sight
where states_total(weighted_accumulated_usage_seconds, accumulated_usage_seconds)
group by all
having min(snapshot_at) >= month_from and coalesce(min(begin_usage_at) < month_from, true);

update horizons set look_back_to = least(look_back_to, needed_from)
from (
    select month, min(last_seen_at) as needed_from
    from (
        select month, max(snapshot_at) as last_seen_at
        from records
        inner join returning_names using (cluster, name)
        where snapshot_at < month_from and states_total(weighted_accumulated_usage_seconds, accumulated_usage_seconds)
        group by month, cluster, name
    )
    group by month
) as needed
where horizons.month = needed.month;
set variable earliest = (select min(look_back_to) from horizons);

-- A stale record from the collector may be older than what another listing has shown since.
update horizons set look_back_to = least(look_back_to, needed_from)
from (
    select month, min(updated_at) as needed_from from in_sight where shape = 'collector' and snapshot_at < month_from group by month
) as needed
where horizons.month = needed.month;
set variable earliest = (select min(look_back_to) from horizons);

-- Only numbers go through the sorts. `label` stands for the texts of a record, and `submitter` for its name.
create table labels as
select
    *,
    row_number() over () as label,
    dense_rank() over (order by month, cluster, name) as submitter,
    bool_or(is_doubtful) over (partition by month, cluster, name) as may_be_stale
from (
    select
        month, month_from, cluster, name, account, user_name, is_group,
        bool_or(shape = 'collector' or not states_total(weighted_accumulated_usage_seconds, accumulated_usage_seconds))
            as is_doubtful
    from in_sight
    group by all
);

create table totals as
select
    label, submitter, may_be_stale, snapshot_at, updated_at, begin_usage_at, last_usage_at,
    weighted_accumulated_usage_seconds, accumulated_usage_seconds, resources_used, source_line, source_segment,
    coalesce(weighted_accumulated_usage_seconds, accumulated_usage_seconds, 0) as total,
    states_total(weighted_accumulated_usage_seconds, accumulated_usage_seconds) as has_total,
    shape = 'collector' as is_from_collector,
    is_rollup or is_from_collector as is_partial_view
from in_sight
inner join labels
    on in_sight.month = labels.month and in_sight.cluster = labels.cluster and in_sight.name = labels.name
    and in_sight.account = labels.account and in_sight.is_group = labels.is_group
    and in_sight.user_name is not distinct from labels.user_name;

-- Rows that count for nothing are few, so they are found and deleted, and the rest are sorted only once.
create table copies as
select rowid as id, label, snapshot_at
from totals
semi join (select submitter, snapshot_at from totals group by all having count(*) > 1) using (submitter, snapshot_at)
qualify row_number() over (
    partition by submitter, snapshot_at
    order by updated_at desc, is_partial_view, total desc, begin_usage_at, source_segment, source_line
) > 1;
delete from totals where rowid in (select id from copies);

-- The collector repeats a stale record, with its old time, until the submitter runs again.
create table stale as
select submitter, label, snapshot_at
from totals
where may_be_stale
window earlier as (partition by submitter order by snapshot_at rows between unbounded preceding and 1 preceding)
qualify is_from_collector and updated_at <= max(updated_at) over earlier or not has_total and bool_or(has_total) over earlier;
delete from totals using stale where totals.submitter = stale.submitter and totals.snapshot_at = stale.snapshot_at;

-- Submitters whose totals are kept in single precision.
create table coarse as
select submitter
from totals
where total > 2 ** 28
group by submitter
having count(*) > 1 and bool_and(total = try_cast(total as float)::double);

create table held_gains as
with compared as (
    select
        label, snapshot_at, updated_at, begin_usage_at, last_usage_at, resources_used, source_line, source_segment,
        total, is_partial_view,
        lag(snapshot_at) over in_order as seen_before_at,
        lead(snapshot_at) over in_order as seen_again_at,
        lag(updated_at) over in_order as updated_before_at,
        lag(has_total) over in_order as had_total,
        lag(is_partial_view) over in_order as was_partial_view,
        coalesce(
            lag(begin_usage_at) over in_order is not null
            and lag(begin_usage_at) over in_order is distinct from begin_usage_at, false
        ) as is_reset,
        coalesce(
            weighted_accumulated_usage_seconds - lag(weighted_accumulated_usage_seconds) over in_order,
            accumulated_usage_seconds - lag(accumulated_usage_seconds) over in_order,
            total - lag(total) over in_order
        ) as difference
    from totals
    window in_order as (partition by submitter order by snapshot_at)
),

gained as (
    select
        compared.* exclude (label, had_total, updated_before_at, difference),
        month, month_from, cluster, name, account, user_name, is_group, previous_at,
        total > 2 ** 28 and submitter in (from coarse) as is_coarse,
        least(coalesce(updated_before_at, previous_at), updated_at) as interval_from,
        case
            when is_reset then total
            -- Listed with no total means new, unless the total that follows began well before.
            when not had_total and begin_usage_at < plus_seconds(updated_before_at, -3600) then null
            when seen_before_at is not null then difference
            when begin_usage_at >= previous_at then total
        end as gain
    from compared
    inner join labels using (label)
    left join times using (month, cluster, snapshot_at) -- an inner join would first pair every label with every time
    -- Most records only repeat the one before. They matter if the next listing lacks them, or if rounding may hide usage.
    where difference is distinct from 0 or is_reset or not had_total or is_group or is_coarse
        or seen_again_at is distinct from next_at
),

capacities as (
    select *, lead(capacity_from, 1, 'infinity') over (partition by cluster order by capacity_from) as capacity_to
    from capacity_settings
),

intervals as (
    select intervals.cluster, interval_from, updated_at, coalesce(max(cores), 1e6) as cores
    from (select distinct cluster, interval_from, updated_at from gained) as intervals
    left join capacities
        on intervals.cluster = capacities.cluster and capacity_from <= updated_at and capacity_to > interval_from
    group by all
)

select
    gained.*,
    source_id,
    source_file,
    coalesce(gain > 2 * cores * seconds_between(interval_from, updated_at), false) as is_edit,
    case when gain > 0 and not is_edit then gain else 0 end as usage
from gained
inner join (select distinct on (source_segment) source_segment, source_id, source_file from snapshots)
    using (source_segment)
left join intervals using (cluster, interval_from, updated_at);

from held_gains
