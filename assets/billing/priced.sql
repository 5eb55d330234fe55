create table by_term as
select
    month,
    cluster,
    group_name,
    term,
    dearest,
    is_covered,
    refunded_job,
    {%- for each in PRICED_MEASURES %}
    exact_sum({{ each.stored_as }}) as {{ each.stored_as }},
    {%- if each in ADD_ON_MEASURES %}
    hours(part_where({{ each.stored_as }} is null, core_seconds)) as hours_without_{{ each.name }},
    {%- endif %}
    {%- endfor %}
from rated
group by all;

with by_measure as (
    {%- for each in PRICED_MEASURES %}
    {%- set factor = "1000000" if each == SERVICE_UNITS else "millionths" %}
    select
        by_term.month,
        by_term.cluster,
        by_term.group_name,
        refunded_job,
        '{{ each.name }}' as measure,
        {{ each.stored_as }} * (3600 / {{ each.stored_per_unit }}) as seconds,
        coalesce(dearest <> '{{ each.name }}' and price_of_{{ each.name }} is not null, false)
            or (is_covered and coalesce(is_late_{{ each.name }}, true)) as is_waived,
        case when is_waived then 0 else price_of_{{ each.name }} end as price,
        case when price is not null then {{ factor }} end as factor_millionths,
        concat_ws(
            '; ',
            concat_ws(', ', '{{ each.label }}', nullif(label_of_{{ each.name }}, '')),
            case when price is null then 'no rate' {% if each != SERVICE_UNITS %} else factor_label {% endif %} end
        ) as description
    from by_term
    left join terms using (term)
    where seconds > 0 {% if not each.needs_price %} and price is not null and not is_waived {% endif %}
    {{ "union all" if not loop.last }}
    {%- endfor %}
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
    round(exact_sum(seconds) * 1e6)::hugeint * price * factor_millionths as cost
from by_measure
group by month, cluster, group_name, refunded_job, measure, description, is_waived, price, factor_millionths
order by all
