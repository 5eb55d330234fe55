-- One row per month, cluster, group, measure, price and refunded job: the quantity and exact cost of `rated` usage.
-- Rows with no group count the hours whose records lack a measure that has a price.
create table by_rate as
select
    month,
    cluster,
    group_name,
    resolved_rate,
    dearest,
    has_whole_job_price,
    refunded_job,
    max(source_segment) as last_segment,
    {% for each in PRICED_MEASURES %} exact_sum({{ each.stored_as }}) as {{ each.stored_as }},
    {% endfor %}
    {% for each in ADD_ON_MEASURES %} sum_hours(part_where({{ each.stored_as }} is null, core_seconds)) as hours_without_{{ each.name }},
    {% endfor %}
from rated
group by all;

with by_measure as (
    select
        by_rate.month,
        by_rate.cluster,
        by_rate.group_name,
        refunded_job,
        last_segment,
        dearest,
        has_whole_job_price,
        millionths,
        factor_label,
        unnest([
            {% for each in PRICED_MEASURES %} {
                measure: '{{ each.name }}', label: '{{ each.label }}', needs_price: {{ each.needs_price }},
                takes_factors: {{ each.takes_factors }}, seconds: {{ each.stored_as }} * (3600 / {{ each.stored_per_unit }}),
                rate: price_of_{{ each.name }}, rate_label: label_of_{{ each.name }}, is_late: is_late_{{ each.name }}
            },
            {% endfor %}
        ], recursive := true),
        columns('^hours_without_')
    from by_rate
    left join resolved_rates using (resolved_rate)
),

described as (
    select
        *,
        is_waived(measure, rate, is_late, dearest, has_whole_job_price) as is_waived,
        case when is_waived then 0 else rate end as price,
        case when price is not null then if(takes_factors, millionths, 1000000) end as factor_millionths,
        concat_ws(
            '; ',
            concat_ws(', ', label, nullif(rate_label, '')),
            case when price is null then 'no rate' when takes_factors then factor_label end
        ) as description
    from by_measure
)

select
    month,
    cluster,
    group_name,
    refunded_job,
    measure,
    description,
    is_waived,
    exact_sum(seconds) / 3600 as quantity,
    price / 1e10 as unit_price,
    factor_millionths / 1e6 as factor,
    in_microseconds(exact_sum(seconds)) * price * factor_millionths as cost,
    max(last_segment) as last_segment
from described
where seconds > 0 and (needs_price or (price is not null and not is_waived))
group by month, cluster, group_name, refunded_job, measure, description, is_waived, price, factor_millionths
union all by name
-- Core-hours that pay nothing for a measure that has a price, because their records do not give it.
select
    month,
    cluster,
    measure,
    exact_sum(case measure
        {% for each in ADD_ON_MEASURES %} when '{{ each.name }}' then hours_without_{{ each.name }}
        {% endfor %}
    end) as unmeasured_core_hours
from by_measure
where rate > 0
group by all
having unmeasured_core_hours > 0
order by all
