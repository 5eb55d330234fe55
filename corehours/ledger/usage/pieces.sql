-- One row per span in `to_cut`, with its times and measures cut to its limits, and to its type of GPU.
with bounded as (
    select
        to_cut.*,
        greatest(held_from, limit_from) as piece_from,
        least(held_to, limit_to) as piece_to,
        -- Of two sizes the larger is taken, so that a share in doubt is under 1, and so an estimate.
        case when most_cores > 0 then least(cores / most_cores, 1) end as node_share
    from to_cut
    left join host_sizes
        on to_cut.cluster = host_sizes.cluster and to_cut.hosts = host_sizes.hosts and to_cut.nodes = host_sizes.nodes
        and held_from >= sized_from and held_from < sized_before
),

cut as (
    select
        *,
        piece_from > held_from or piece_to < held_to as is_cut,
        case when is_cut then seconds_between(piece_from, piece_to) else 1 end as part,
        case when is_cut then seconds_between(held_from, held_to) else 1 end as whole
    from bounded
    where piece_from < piece_to or (held_from = held_to and held_from >= limit_from and held_from < limit_to)
)

select
    piece_kind,
    month,
    cluster,
    group_name,
    group_source,
    user_name,
    job_id,
    {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    piece_from as started_at,
    piece_to as ended_at,
    evidence,
    coalesce(is_estimate or (is_cut and is_uneven), false) as is_estimate,
    {%- for each in READ_MEASURES %}
    {{ each.stored_as }} * part / whole * share * if({{ each.is_of_nodes }}, coalesce(node_share, 1), 1)
        as {{ each.stored_as }},
    {%- endfor %}
    null::double as service_units,
    coalesce(is_uneven, false) as is_uneven,
    cores,
    node_share,
    percent(peak_memory_gib, memory_gib) as memory_used_pct,
    case when cut.ended_at is not null then percent(wall_seconds, time_limit_seconds) end as time_limit_used_pct,
    is_failed,
    has_capacity,
    is_reserved_idle,
    {{ SOURCE }}
from cut
