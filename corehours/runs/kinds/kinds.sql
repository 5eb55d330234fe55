-- One row per month of `placed` spans, kind of span, and month that such spans reach.
-- Any one span of a kind tells what they all have, so texts are compared only for those samples.
create table samples as
select month, span_kind, reaches_from, reaches_to, min(digest) as sample
from placed
where role not in ('note', 'capacity')
group by all;

with described as (
    select distinct
        span_kind, {{ shared | join(", ") }},
        case when typed_gpus is not null then gpus end as all_gpus,
        job_size(cores) as job_size,
        cpu_seconds is not null as is_measured,
        0 {% for each in OTHER_READ_MEASURES %} + if({{ each.stored_as }} is null, {{ BITS[each.name] }}, 0) {% endfor %} as unknown_measures,
        code as doubt
    from labelled
    where digest in (select min(sample) from samples group by span_kind)
),

reached as (
    select distinct month, span_kind, case when reaches_from is null then month else calendar_month end as reached_month
    from samples
    left join calendar on reaches_from < calendar_to and reaches_to >= calendar_from
)

from reached inner join described using (span_kind)
