-- One row per month asked for, with its core-hours from `unmarked`, the bits of their marks, and its amounts from `charges`.
with used as (
    select
        month,
        exact_sum(core_hours) as core_hours,
        {% for bits in ("too_low", "too_high", "estimated") %} bit_or({{ bits }}) as {{ bits }}, {% endfor %}
    from unmarked
    group by month
),

billed as (
    select month, sum(amount) filter (kind = 'usage') as for_usage, sum(amount) as amount from charges group by month
)

from unnest($months) as shown (month)
left join used using (month)
left join billed using (month)
order by month
