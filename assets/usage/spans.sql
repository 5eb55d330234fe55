-- Every format's rows in one layout, each with a digest of all that the ledger reads.
with labelled as (
    select * exclude (digest) replace (getvariable('format') as format, getvariable('evidence') as evidence)
    from (from declared union all by name from reduced)
)

select *, (hash(*columns(* exclude (duplicates, severity, message))) >> 1)::bigint as digest
from labelled
