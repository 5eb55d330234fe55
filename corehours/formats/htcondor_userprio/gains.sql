-- What each submitter's total gained up to each of a month's snapshots. `records` holds all earlier months too.
create table times as
select month, cluster, snapshot_at, lag(snapshot_at) over (partition by month, cluster order by snapshot_at) as previous_at
from (select distinct cluster, snapshot_at from snapshots)
inner join months on snapshot_at < month_to;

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

create table held_gains as
with totals as (
    select
        *,
        coalesce(weighted_accumulated_usage_seconds, accumulated_usage_seconds, 0) as total,
        coalesce(weighted_accumulated_usage_seconds, accumulated_usage_seconds) is not null as has_total,
        count(*) over (partition by month, cluster, name, snapshot_at) - 1 as duplicates
    from (
        select
            month, month_from, cluster, name, snapshot_at, updated_at, is_group, account, user_name, begin_usage_at, last_usage_at,
            weighted_accumulated_usage_seconds, accumulated_usage_seconds, resources_used, shape,
            is_rollup or shape = 'collector' as is_partial_view,
            source_id, source_file, source_line, source_segment
        from in_sight
    )
    qualify row_number() over (
        partition by month, cluster, name, snapshot_at
        order by updated_at desc, is_partial_view, total desc, begin_usage_at, source_segment, source_line
    ) = 1
),

-- The collector repeats a stale record, with its old time, until the submitter runs again.
current_totals as (
    select
        *,
        coalesce(
            shape = 'collector' and updated_at <= max(updated_at) over earlier
            or not has_total and bool_or(has_total) over earlier, false
        ) as is_stale
    from totals
    window earlier as (partition by month, cluster, name order by snapshot_at rows between unbounded preceding and 1 preceding)
),

compared as (
    select
        *,
        lag(snapshot_at) over submitter as seen_before_at,
        lead(snapshot_at) over submitter as seen_again_at,
        lag(updated_at) over submitter as updated_before_at,
        lag(has_total) over submitter as had_total,
        lag(is_partial_view) over submitter as was_partial_view,
        coalesce(
            lag(begin_usage_at) over submitter is not null
            and lag(begin_usage_at) over submitter is distinct from begin_usage_at, false
        ) as is_reset,
        coalesce(
            weighted_accumulated_usage_seconds - lag(weighted_accumulated_usage_seconds) over submitter,
            accumulated_usage_seconds - lag(accumulated_usage_seconds) over submitter,
            total - lag(total) over submitter
        ) as difference,
        total > 2 ** 28 and (count(*) filter (total > 2 ** 28) over history) > 1
        and bool_and(total <= 2 ** 28 or total = try_cast(total as float)::double) over history as is_coarse
    from current_totals
    where not is_stale
    window submitter as (partition by month, cluster, name order by snapshot_at), history as (partition by month, cluster, name)
),

gained as (
    select
        compared.*,
        previous_at,
        least(coalesce(updated_before_at, previous_at), updated_at) as interval_from,
        case
            when is_reset then total
            -- Listed with no total means new, unless the total that follows began well before.
            when not had_total and begin_usage_at < plus_seconds(updated_before_at, -3600) then null
            when seen_before_at is not null then difference
            when begin_usage_at >= previous_at then total
        end as gain
    from compared
    inner join times using (month, cluster, snapshot_at)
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
    coalesce(gain > 2 * cores * seconds_between(interval_from, updated_at), false) as is_edit,
    case when gain > 0 and not is_edit then gain else 0 end as usage
from gained
left join intervals using (cluster, interval_from, updated_at)
union all by name
select month, month_from, cluster, snapshot_at, duplicates + 1 as duplicates from current_totals where is_stale;

from held_gains
