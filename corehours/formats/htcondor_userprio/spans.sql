-- One row per submitter and interval in `gains` in which its total grew, plus notes of problems and copies.
-- What resets and deletions hid is a row of the group's own.
with users as not materialized (
    from gains where not is_group
),

-- A slot has a whole number of cores, and at least one. Any other weight shows that the pool weighs something else.
reweighted as (
    select
        'note' as role, month, cluster, snapshot_at as filed_at, 'weight_not_cores' as code, name as detail, {{ SOURCE }}
    from in_sight
    where snapshot_at >= month_from and not is_group and weighted_resources_used > 0
        and (weighted_resources_used < resources_used or abs(weighted_resources_used - round(weighted_resources_used)) > 0.01)
    qualify row_number() over (partition by month, cluster order by snapshot_at, name, source_segment) = 1
),

disturbed as (
    select month, cluster, account, snapshot_at from users where is_reset
    union
    select users.month, users.cluster, account, times.snapshot_at
    from users
    inner join times on users.month = times.month and users.cluster = times.cluster and users.snapshot_at = times.previous_at
    where seen_again_at is distinct from times.snapshot_at
),

-- A group's own total survives its users' resets and deletions, and so shows what those hid.
remainders as (
    select gains.* replace (gains.usage - coalesce(shown.usage, 0) as usage, null as user_name)
    from gains
    semi join disturbed using (month, cluster, account, snapshot_at)
    left join (select month, cluster, account, snapshot_at, exact_sum(usage) as usage from users group by all) as shown
        using (month, cluster, account, snapshot_at)
    where is_group and not is_partial_view and not was_partial_view and gains.usage - coalesce(shown.usage, 0) > 1e-3
),

-- A submitter that was only missing from a listing brings back hours that its group has been charged already.
absences as (
    select
        users.month, users.cluster, users.account, users.name, users.snapshot_at, users.seen_before_at, users.usage,
        exact_sum(remainders.usage) as charged_meanwhile
    from users
    inner join remainders
        on users.month = remainders.month and users.cluster = remainders.cluster and users.account = remainders.account
        and remainders.snapshot_at > users.seen_before_at and remainders.snapshot_at < users.snapshot_at
    where users.seen_before_at < users.previous_at and not users.is_reset
    group by all
),

returned as (
    select
        month,
        cluster,
        name,
        snapshot_at,
        least(usage, greatest(charged_meanwhile + usage - sum(usage) over (
            partition by month, cluster, account, seen_before_at order by snapshot_at, name
        ), 0)) as charged_already
    from absences
),

counted as (
    select
        users.* replace (usage - coalesce(charged_already, 0) as usage),
        is_reset or is_coarse or coalesce(charged_already > 0, false) as is_estimate,
        case
            when is_edit then 'total_edited'
            when is_reset then 'total_reset'
            when charged_already > 0 then 'submitter_returned'
            when gain < -1e-3 then 'total_fell'
            when gain is null and previous_at is not null and total > 0 then 'submitter_appeared'
        end as code
    from users
    left join returned using (month, cluster, name, snapshot_at)
    union all by name
    select *, true as is_estimate from remainders
),

narrowed as (
    select
        *,
        case when begin_usage_at > interval_from and begin_usage_at <= updated_at then begin_usage_at
            else interval_from end
            as held_from,
        case when last_usage_at > interval_from and last_usage_at >= held_from then least(last_usage_at, updated_at)
            else updated_at end
            as held_to
    from counted
    where snapshot_at >= month_from and (usage > 0 or code is not null)
),

spans as (
    select
        case when usage > 0 then 'usage' else 'note' end as role,
        month,
        cluster,
        user_name,
        account,
        case when usage > 0 then held_from end as held_from,
        case when usage > 0 then held_to end as held_to,
        case when usage = 0 then snapshot_at end as filed_at,
        usage as core_seconds,
        is_estimate or (month, cluster) in (select (month, cluster) from reweighted) as is_estimate,
        true as is_uneven,
        code,
        case when code is not null then name end as detail,
        {{ SOURCE }}
    from narrowed
),

old_pools as (
    select
        'note' as role,
        month,
        cluster,
        snapshot_at as filed_at,
        'total_coarse' as code,
        name as detail,
        {{ SOURCE }}
    from users
    where snapshot_at >= month_from and is_coarse and (usage > 0 or resources_used > 0)
    qualify row_number() over (partition by month, cluster, name order by snapshot_at) = 1
),

repeats as (
    select 'note' as role, month, cluster, sum(duplicates) as duplicates
    from (
        select label, snapshot_at, 0 as duplicates from totals
        union all select label, snapshot_at, 1 from copies
        union all select label, snapshot_at, 1 from stale
    )
    inner join labels using (label)
    where snapshot_at >= month_from
    group by all
)

from spans union all by name from old_pools union all by name from reweighted union all by name from repeats
