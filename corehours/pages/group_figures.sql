-- What only a group's own page has.
create view page_charges with (defer_binding) as
select
    month, group_name as "group", kind, sum(amount)::double as amount,
    bool_or(amount is null) as is_unpriced, bool_or(is_provisional) as is_open, count(marks) > 0 as is_inexact
from charges
group by all
order by all;

create view page_covered with (defer_binding) as
select month, group_name as "group", name, unit, used, covered, amount::double as amount, marks
from covered_use
order by month, "group", draw_order;

create view page_waste with (defer_binding) as
select
    month,
    cluster,
    group_name as "group",
    job_id as job,
    min(user_name) as "user",
    min(queue) as queue,
    max(cores) as cores,
    round(sum_hours(core_seconds), 2) as core_hours,
    round(sum_hours(core_seconds - cpu_seconds), 2) as wasted,
    case when bool_or(is_estimate) then 'core_hours≈' end as marks
from usage
where cpu_seconds is not null and job_id is not null and is_chosen(group_name)
group by month, cluster, group_name, job_id
having wasted > 0
qualify row_number() over (partition by month, group_name order by wasted desc, cluster, job_id) <= getvariable('most_jobs')
order by all;

-- Who drew on each budget, in its own unit, dates and cluster. A group sees only its own users.
create view page_spenders with (defer_binding) as
select
    place, used.group_name as "group", coalesce(user_name, '(no user named)') as "user", rounded_sum(drawn) as drawn,
    marks_of_sum(used.marks, null) as marks
from page_budgets as budget
inner join allocation_use as used
    on (used.name, used.unit) = (budget.name, budget.unit) and budget."group" = if(holder = '*', used.group_name, holder)
where day between starts::date and ends::date and coalesce(used.cluster = budget.cluster, true) and is_chosen(used.group_name) and not has_ended
group by all
order by all;
