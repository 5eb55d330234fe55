-- A month of format 1 does not say what an adjustment adjusts, and had only two things to adjust.
select * replace (
    coalesce(for_kind, nullif(kind, 'adjustment'), case when cluster is null then 'credit' else 'usage' end) as for_kind
)
from frozen_charges
