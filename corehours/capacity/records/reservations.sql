-- One row per reservation and start in `records`, as the latest export has it.
-- Without times in the files' names, the later copy has gone unused for longer.
with dated as (
    select * from records left join exports_of_reservations using (source_id) where cores > 0
),

latest as (
    from dated
    qualify row_number() over (
        partition by cluster, scheduler_name, name, starts_at
        order by exported_at desc nulls last, unused_wall_seconds desc nulls last, ends_at, cores, source_segment, source_line
    ) = 1
),

exports as (
    select cluster, scheduler_name, exported_at, min(starts_at) as first_start from dated group by all
)

-- One that is deleted or moved before it begins leaves no row. A later export that would have listed it shows that.
select columns(getvariable('declared_columns'))
from (select * replace (cores / coalesce(threads_per_core, 1) as cores) from latest left join threaded using (cluster)) as own
where not exists (
    from exports as later
    where later.cluster = own.cluster and later.scheduler_name is not distinct from own.scheduler_name
        and own.exported_at < own.starts_at and own.exported_at < later.exported_at and own.starts_at < later.exported_at
        and (later.exported_at < own.ends_at or later.first_start <= own.starts_at)
)
order by all
