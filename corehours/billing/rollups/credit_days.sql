-- One row per day and group: what refunds of `rated` usage and `allocation_use` take off. Refunds are split as charges are too.
select
    month as for_month, cluster, group_name, 'credit' as for_kind, day,
    {{ keys | join(", ") }},
    exact_sum(amount * share_within(started_at, ended_at, day_from, day_to)) as amount
from (select *, job_size(cores) as job_size from rated where refunded_job is not null)
inner join days using (month)
where reaches(started_at, ended_at, day_from, day_to)
group by all
union all by name
select month as for_month, group_name, 'allowance' as for_kind, day, -sum(amount)::double as amount from allocation_use where covers group by all
