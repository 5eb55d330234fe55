-- One row per span in `spans` or `charged_idle` that holds something, and row of `piece_kinds` that it reaches.

-- A kind, within one stretch of its feed in `windows` and one membership of its user, for one type of GPU.
-- A window is a part of a month; usually all of it.
create table piece_kinds as
with kinds as (
    select {{ columns | join(", ") }} from (from grouped_kinds union all by name from charged_idle)
),

gpu_shares as (
    select
        typed_gpus,
        all_gpus,
        entry.gpu_type as share_type,
        entry.gpus / sum(entry.gpus) over (partition by typed_gpus, all_gpus) as share
    from (select distinct typed_gpus, all_gpus from kinds where typed_gpus is not null),
        unnest(by_gpu_type(typed_gpus, all_gpus)) as _ (entry)
    where entry.gpus > 0
)

select
    * exclude (share_type, month_from, month_to) replace (
        case when share is null then gpu_type else share_type end as gpu_type,
        coalesce(share, 1) as share,
        coalesce(is_measured, false) as is_measured,
        coalesce(has_capacity, false) as has_capacity,
        coalesce(is_reserved_idle, false) as is_reserved_idle
    ),
    kind_in(span_kind, month_from) as dated_kind,
    row_number() over () as piece_kind
from kinds
inner join months using (month)
inner join windows using (month, cluster, format)
left join gpu_shares using (typed_gpus, all_gpus)
where role in {{ roles | list }};

with all_spans as (
    select * exclude (month, group_name, group_source, member_from, member_to, {{ shared | join(", ") }})
    from (from spans union all by name from charged_idle)
)

select
    all_spans.*,
    piece_kinds.* exclude (span_kind),
    -- A task that is still running has no record yet, so its snapshots count whatever else does.
    case when is_counted then window_from else greatest(window_from, least(running.since, window_to)) end as counted_from
from all_spans
inner join months on held_from < month_to and held_to >= month_from
inner join piece_kinds on kind_in(all_spans.span_kind, month_from) = dated_kind and held_from < window_to and held_to >= window_from
left join qstat_job_matches as running
    on piece_kinds.month = running.month and piece_kinds.cluster = running.cluster
    and case when evidence = 'snapshots' then all_spans.job_id end = running.job_id
