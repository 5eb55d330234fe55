-- One row per credential and interval of use in `records`, plus the machine's size in each interval, and notes.
-- A month has the intervals that begin in it, each once. The size is there only where the profile gives it.
create macro first_seen(since, id, file, line, segment) as
min({filed_at: since, source_segment: segment, source_line: line, source_id: id, source_file: file});

with stretches as (
    select
        records.*,
        months.*,
        -- Each credential type counts the same jobs again. `group_by` says which to prefer.
        coalesce(
            list_position(group_by, case credential_type
                when 'group' then 'unix_group' when 'acct' then 'account' when 'user' then 'user_name' else ''
            end),
            10 + list_position(['group', 'acct', 'user', 'class', 'qos'], credential_type)
        ) as type_rank,
        greatest(ceil(seconds_between(started_at, month_from) / interval_seconds), 0)::bigint as first_index,
        least(ceil(seconds_between(started_at, month_to) / interval_seconds), intervals)::bigint as stop_index
    from records
    inner join grouping_settings using (cluster)
    inner join months on started_at < month_to and ended_at > month_from
),

-- Stretches of zeros are never expanded.
intervals as (
    select
        * exclude (interval_index),
        plus_seconds(started_at, interval_index * interval_seconds) as held_from,
        plus_seconds(held_from, interval_seconds) as held_to
    from (select *, unnest(range(first_index, stop_index)) as interval_index from stretches where tpsd > 0 or ic > 0)
),

capacity as (
    select
        'capacity' as role, month, cluster, held_from, held_to, tpc / ic * interval_seconds as core_seconds,
        {{ SOURCE }}
    from intervals
    where ic > 0 and tpc is not null
    qualify row_number() over (
        partition by month, cluster, held_from order by credential_type <> 'sched', ic desc, tpc desc, interval_seconds,
            source_segment, source_line
    ) = 1
),

-- The unbroken times for which each type has a profile, be it of zeros.
covered as (
    select month, cluster, type_rank, min(started_at) as covered_from, max(ended_at) as covered_to
    from (
        select
            *,
            count(*) filter (started_at > reached) over (partition by month, cluster, type_rank order by started_at) as run
        from (
            select
                *,
                max(ended_at) over (
                    partition by month, cluster, type_rank order by started_at rows between unbounded preceding and 1 preceding
                ) as reached
            from (
                select month, cluster, type_rank, started_at, max(ended_at) as ended_at
                from stretches
                where tpsd is not null and type_rank is not null
                group by all
            )
        )
    )
    group by month, cluster, type_rank, run
),

-- Values only grow, and a purged day comes back as zeros, so the larger copy is the better one.
distinct_intervals as (
    from intervals
    where tpsd > 0 and type_rank is not null
    qualify row_number() over (
        partition by month, cluster, credential_type, credential, held_from
        order by tpsd desc, interval_seconds, source_segment, source_line
    ) = 1
),

chosen as (
    select
        *,
        max(held_to) over (
            partition by month, cluster, credential_type, credential order by held_from
            rows between unbounded preceding and 1 preceding
        ) as counted_to
    from distinct_intervals as own
    anti join covered
        on own.month = covered.month and own.cluster = covered.cluster and covered.type_rank < own.type_rank
        and covered_from < held_to and covered_to > held_from
),

-- Intervals of another length or alignment can overlap. Each instant still counts once.
spans as (
    select
        'usage' as role,
        chosen.month,
        chosen.cluster,
        case when credential_type = 'group' then credential end as unix_group,
        case when credential_type = 'acct' then credential end as account,
        case when credential_type = 'user' then credential end as user_name,
        case when credential_type = 'class' then credential end as queue,
        case when credential_type = 'qos' then credential end as qos,
        greatest(chosen.held_from, counted_to) as held_from,
        chosen.held_to,
        coalesce(counted_to > chosen.held_from, false) as is_estimate,
        tpsd * least(seconds_between(counted_to, chosen.held_to) / interval_seconds, 1) as core_seconds,
        capacity.held_from is not null as has_capacity,
        chosen.source_id,
        chosen.source_file,
        chosen.source_line,
        chosen.source_segment
    from chosen
    left join capacity on chosen.cluster = capacity.cluster and chosen.held_from = capacity.held_from
    where counted_to is null or counted_to < chosen.held_to
),

overlaps_found as (
    select
        'note' as role,
        month,
        cluster,
        'intervals_overlap' as code,
        credential as detail,
        unnest(first_seen(held_from, {{ SOURCE }}))
    from chosen
    where counted_to > held_from
    group by month, cluster, credential
),

-- Only some credentials of the preferred type may be profiled, or their history may have been purged.
shortfalls as (
    select
        'note' as role,
        month,
        cluster,
        'profiles_fall_short' as code,
        sum_hours(tpsd) - coalesce(counted_hours, 0) as core_hours_at_stake,
        format(
            '{} profiles hold {:.1f} core-hours this month, but only {:.1f}',
            credential_type, sum_hours(tpsd), coalesce(counted_hours, 0)
        ) as detail,
        unnest(first_seen(held_from, {{ SOURCE }}))
    from distinct_intervals
    left join (select month, cluster, sum_hours(tpsd) as counted_hours from chosen group by all) using (month, cluster)
    group by month, cluster, credential_type, counted_hours
    having sum_hours(tpsd) > 1.01 * coalesce(counted_hours, 0)
),

repeats as (
    select
        'note' as role,
        month,
        cluster,
        count(*) - count(distinct (credential_type, credential, started_at, ended_at)) as duplicates
    from stretches
    where started_at >= month_from
    group by month, cluster
)

from spans union all by name from capacity
union all by name from overlaps_found union all by name from shortfalls union all by name from repeats
