-- The intervals that begin in this month, each once, and the machine's size where the profile gives it.
with stretches as (
    select
        *,
        greatest(ceil(seconds_between(started_at, month_start()) / interval_seconds), 0)::bigint as first_index,
        least(ceil(seconds_between(started_at, month_end()) / interval_seconds), intervals)::bigint as stop_index
    from records
    where started_at < month_end() and ended_at > month_start()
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
    select 'capacity' as role, cluster, held_from, held_to, tpc / ic * interval_seconds as core_seconds
    from intervals
    where ic > 0 and tpc is not null
    qualify row_number() over (
        partition by cluster, held_from order by credential_type <> 'sched', ic desc, tpc desc, interval_seconds
    ) = 1
),

-- Each credential type counts the same jobs again. `group_by` says which to prefer.
ranked as (
    select
        intervals.*,
        coalesce(
            list_position(group_by, case credential_type
                when 'group' then 'unix_group' when 'acct' then 'account' when 'user' then 'user_name'
            end),
            10 + list_position(['group', 'acct', 'user', 'class', 'qos'], credential_type)
        ) as type_rank
    from intervals
    inner join grouping_settings using (cluster)
    where tpsd > 0 and type_rank is not null
),

-- Values only grow, and a purged day comes back as zeros, so the larger copy is the better one.
chosen as (
    from ranked
    qualify type_rank = min(type_rank) over (partition by cluster, held_from) and row_number() over (
        partition by cluster, credential_type, credential, held_from
        order by tpsd desc, interval_seconds, source_segment, source_line
    ) = 1
),

checked as (
    select
        *,
        coalesce(held_from < max(held_to) over (
            partition by cluster, credential_type, credential order by held_from
            rows between unbounded preceding and 1 preceding
        ), false) as is_overlapping
    from chosen
),

spans as (
    select
        case when is_overlapping then 'note' else 'usage' end as role,
        checked.cluster,
        case when credential_type = 'group' then credential end as unix_group,
        case when credential_type = 'acct' then credential end as account,
        case when credential_type = 'user' then credential end as user_name,
        case when credential_type = 'class' then credential end as queue,
        checked.held_from,
        checked.held_to,
        tpsd as core_seconds,
        false as is_estimate,
        capacity.held_from is not null as has_capacity,
        case when is_overlapping then 'warning' end as severity,
        case when is_overlapping
            then 'an interval of ' || credential || ' overlaps one of another length or alignment, and is not counted'
        end as message,
        source_id,
        source_file,
        source_line,
        source_segment
    from checked
    left join capacity on checked.cluster = capacity.cluster and checked.held_from = capacity.held_from
),

repeats as (
    select
        'note' as role,
        cluster,
        count(*) - count(distinct (credential_type, credential, started_at, ended_at)) as duplicates
    from stretches
    where started_at >= month_start()
    group by cluster
)

from spans union all by name from capacity union all by name from repeats
