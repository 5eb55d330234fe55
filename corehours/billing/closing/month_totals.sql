-- One row per month asked for, with its core-hours from `group_hours` and its amounts from `charges`.
with used as (
    select month, exact_sum(core_hours) as core_hours from group_hours group by month
),

billed as (
    select month, sum(amount) filter (kind = 'usage') as for_usage, sum(amount) as amount from charges group by month
)

from unnest($months) as shown (month)
left join used using (month)
left join billed using (month)
order by month
