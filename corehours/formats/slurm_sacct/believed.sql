-- The records in `with_keys`, without what a rival copy says otherwise. sacct lists a run once, so a second copy in
-- one export may be part of a job's name. So may any copy in an export with free text.
{% set texts = [
    "user_name", "account", "unix_group", "partition", "qos", "reservation", "wckey", "typed_gpus", "node_list"
] -%}
{% set amounts = ["uid", "cpus", "gpus", "nodes", "billing", "alloc_mem_bytes", "req_mem_bytes"] -%}
{% set requests = ["req_cpus", "req_gpus", "req_typed_gpus", "eligible_at", "time_limit_seconds"] -%}
{% set timings = ["started_at", "ended_at", "elapsed_seconds", "suspended_seconds", "energy_joules"] -%}

-- Copies mostly agree, or differ only in that one was still running.
create table unequal as
with contents as (
    select
        hash(cluster, run_key) as run,
        source_id,
        has_free_text,
        ended_at is not null as has_ended,
        hash(started_at, "{{ (texts + amounts) | join('", "') }}", shifted(concat("{{ texts | join('", "') }}"))) as held,
        case when has_ended then hash(state, {{ timings | join(", ") }}) end as outcome
    from with_keys
    where started_at is not null or ended_at is not null
),

runs as (
    select run
    from contents
    group by run
    having (min(held) < max(held) or min(outcome) < max(outcome))
        and bool_or(has_ended) and (bool_or(has_free_text) or count(distinct source_id) < count(*))
)

from with_keys
where hash(cluster, run_key) in (from runs) and (started_at is not null or ended_at is not null);
set variable has_unequal = (select count(*) > 0 from unequal);

create table overruled as
with in_exports as (
    select unequal.*, opening_line
    from unequal
    asof left join (
        select source_id as opened_in, source_line as opening_line from parsed where opens_export and getvariable('has_unequal')
    ) on source_id = opened_in and source_line >= opening_line
),

-- Each export's first finished copy.
rivals as (
    from in_exports
    where ended_at is not null
    qualify source_line = min(source_line) over (partition by cluster, run_key, source_id, opening_line)
),

pairs as (
    select
        own.cluster,
        own.run_key,
        own.source_segment,
        own.source_line,
        own.ended_at is not null as has_ended,
        rival,
        own.has_free_text or rival.has_free_text as either_has_free_text,
        own.source_id = rival.source_id as in_one_file,
        -- Otherwise an empty value may be a column that one export lacks.
        in_one_file and own.layout_digest = rival.layout_digest as has_same_columns,
        -- A header in a segment further off may be out of this month's sight.
        has_same_columns and own.opening_line is not distinct from rival.opening_line
            and abs(own.source_segment - rival.source_segment) <= 1 as in_one_export,
        case when in_one_file then rival.source_line < own.source_line or not has_ended
            else own.has_free_text and not rival.has_free_text end as yields,
        {%- set columns = texts + amounts %}
        case when has_same_columns
            then (own."{{ columns | join('", own."') }}") is distinct from (rival."{{ columns | join('", rival."') }}")
            else coalesce(
                {% for name in texts %} own."{{ name }}" <> rival."{{ name }}" or {% endfor %}
                -- Without --noconvert, amounts are rounded.
                {%- for name in ("cpus", "gpus", "nodes", "billing", "alloc_mem_bytes") %}
                abs(own.{{ name }}::double - rival.{{ name }}) > own.{{ name }} / 100 {{ "," if loop.last else "or" }}
                {%- endfor %}
                false
            )
        end or coalesce(has_ended and own.state <> rival.state, false) as differs_in_price,
        -- Between exports, other times are those of a slice.
        in_one_export and own.has_free_text and case when has_ended
            then (own.{{ timings | join(", own.") }}) is distinct from (rival.{{ timings | join(", rival.") }})
            else own.started_at is distinct from rival.started_at
        end as differs_in_time
    from in_exports as own
    join rivals as rival using (cluster, run_key)
    where (own.source_segment, own.source_line) <> (rival.source_segment, rival.source_line)
)

select
    cluster,
    run_key,
    source_segment,
    source_line,
    -- What a job holds may be changed while it runs.
    bool_or((has_ended and differs_in_price) or differs_in_time) as is_doubted,
    -- A copy that yields in another file is from an export without free text, and best of all.
    arg_min({rival: rival, has_same_columns: has_same_columns}, (in_one_file, rival.source_id, rival.source_line))
        filter (yields) as better,
    arg_min(rival, rival.source_line) filter (yields and differs_in_time) as better_timed
from pairs
where in_one_export or either_has_free_text
group by all
having bool_or(differs_in_price or differs_in_time);
drop table unequal;

-- A copy takes its rival's values, and so is dropped like any other.
select
    with_keys.* replace (
        {%- for name in texts + amounts + requests %}
        case when better.has_same_columns then better.rival."{{ name }}"
            else coalesce(better.rival."{{ name }}", "{{ name }}") end as "{{ name }}",
        {%- endfor %}
        {%- for name in timings %}
        case when better_timed.ended_at is not null then better_timed.{{ name }} else {{ name }} end as {{ name }},
        {%- endfor %}
        case when coalesce(with_keys.ended_at, better_timed.ended_at) is not null then coalesce(better.rival.state, state)
            else state end as state
    ),
    has_rival
from with_keys
left join overruled using (cluster, run_key, source_segment, source_line)
left join (select distinct cluster, run_key, true as has_rival from overruled where is_doubted) using (cluster, run_key)
