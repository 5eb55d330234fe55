-- One row per run in `spans`, in the month in which it ended or was last seen, with the group that it had then.
create table run_kinds as
select *, row_number() over () as run_kind from grouped_kinds inner join months using (month) where role = 'run';

select
    spans.* exclude (month) replace (run_kinds.project as project, run_kinds.account as account),
    run_kinds.month,
    run_kind,
    group_name,
    group_source
from spans
inner join run_kinds using (span_kind)
where lies_in(filed_at, month_from, month_to) and coalesce(filed_at >= member_from and filed_at < member_to, true)
