-- One row per month, cluster, group, user and value of each dimension: the cost of `rated` usage.
-- What was refunded of it is a second, negative row.
with added_up as (
    select
        month, cluster, group_name, user_name,
        {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
        job_size(cores) as job_size,
        {% for each in BILLED_MEASURES %} exact_sum({{ each.stored_as }}) / {{ each.stored_per_unit }} as {{ each.name }}, {% endfor %}
        exact_sum(amount) as amount,
        exact_sum(case when refunded_job is not null then amount end) as refunded
    from rated
    group by all
)

select * exclude (refunded), 'usage' as kind from added_up
union all by name
select * exclude (refunded, {{ BILLED_MEASURES | map(attribute="name") | join(", ") }}) replace (-refunded as amount), 'credit' as kind
from added_up
where refunded is not null
