-- One row per span of `reduced`, in the layout of all formats, with a digest of all that the ledger reads.
with labelled as (
    select * exclude (digest, threads_per_core) replace (
        getvariable('format') as format,
        getvariable('evidence') as evidence,
        cores / coalesce(threads_per_core, 1) as cores,
        core_seconds / coalesce(threads_per_core, 1) as core_seconds
    )
    from (from all_span_columns union all by name from reduced)
    left join threaded using (cluster)
)

select *, (hash(*columns(* exclude (duplicates, code, detail, core_hours_at_stake))) >> 1)::bigint as digest
from labelled
