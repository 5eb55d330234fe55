-- One row per span of `reduced`, in the layout of all formats, with its kind and a digest of all that the ledger reads.
with in_layout as (
    select * exclude (span_kind, digest, threads_per_core) replace (
        getvariable('format') as format,
        getvariable('evidence') as evidence,
        cores / coalesce(threads_per_core, 1) as cores,
        requested_cores / coalesce(threads_per_core, 1) as requested_cores,
        core_seconds / coalesce(threads_per_core, 1) as core_seconds
    )
    from (from all_span_columns union all by name from reduced)
    left join threaded using (cluster)
),

-- Spans of one kind agree in every column of runs/kinds/kinds.sql.
of_kinds as (
    select
        *,
        (hash(
            {{ shared | join(", ") }},
            {% for name in texts %} shifted({{ name }}), {% endfor %}
            case when typed_gpus is not null then gpus end, job_size(cores), cpu_seconds is not null
        ) >> 1)::bigint as span_kind
    from in_layout
)

select
    *,
    (hash(*columns(* exclude ({{ shared | join(", ") }}, duplicates, code, detail, core_hours_at_stake))) >> 1)::bigint as digest
from of_kinds
