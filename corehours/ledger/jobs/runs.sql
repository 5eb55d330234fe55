-- One row per run in `spans`, in the month in which it ended or was last seen, with its row of `run_kinds` then.
create table run_kinds as
select grouped_kinds.*, kind_in(span_kind, month_from) as dated_kind, row_number() over () as run_kind
from grouped_kinds
inner join months using (month)
where role = 'run';

select spans.*, run_kind
from spans
inner join months on lies_in(filed_at, month_from, month_to)
inner join run_kinds on kind_in(spans.span_kind, months.month_from) = dated_kind
where coalesce(filed_at >= member_from and filed_at < member_to, true)
