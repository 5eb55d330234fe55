-- One row per piece of usage in `to_rate` and stretch of `resolved_rates`, with its service units, prices and factor.
-- Its `amount` is a float, for showing. Bills are made from whole numbers, in billing/prices/priced.sql.
with pieces_to_rate as not materialized (
    from to_rate
    union all by name -- only bills rate storage, so other pieces lack its columns
    select {% for each in STORAGE_MEASURES %} null::double as {{ each.stored_as }}, {% endfor %} where false
),

cut as (
    select
        to_rate.* replace (
            {% for each in READ_MEASURES + STORAGE_MEASURES %}
            {{ each.stored_as }} * share_within(started_at, ended_at, since, until) as {{ each.stored_as }},
            {% endfor %}
            greatest(started_at, since) as started_at,
            least(ended_at, until) as ended_at
        ),
        resolved_rates.* exclude (month, cluster, group_name)
    from pieces_to_rate as to_rate
    left join resolved_rates
        on to_rate.month = resolved_rates.month and to_rate.cluster = resolved_rates.cluster and to_rate.group_name = resolved_rates.group_name
        {% for each in DIMENSIONS %} and if_named('{{ each.name }}', {{ each.name }}) is not distinct from class_{{ each.name }}
        {% endfor %}
    where reaches(started_at, ended_at, since, until)
),

weighed as (
    select
        *,
        [
            {% for each in WEIGHTED_MEASURES %}
            {{ each.stored_as }} / {{ each.stored_per_unit }} * (units_of_{{ each.name }} / 1e10),
            {% endfor %}
        ] as weights
    from cut
),

with_units as (
    select * replace (
        case when largest_units then list_max(weights) when not largest_units then list_sum(weights) end
            * (millionths / 1e6) as service_units
    )
    from weighed
),

with_whole_job_price as (
    select
        *,
        {% for each in WHOLE_JOB_MEASURES %} (price_of_{{ each.name }} is not null and {{ each.stored_as }} is not null) or
        {% endfor %} false as has_whole_job_price
    from with_units
),

costed as (
    select
        *,
        {% for each in PRICED_MEASURES %}
        case when not (is_late_{{ each.name }} and has_whole_job_price) then
            {{ each.stored_as }} / {{ each.stored_per_unit }} * (price_of_{{ each.name }} / 1e10)
            * if({{ each.takes_factors }}, millionths / 1e6, 1)
        end as cost_of_{{ each.name }},
        {% endfor %}
    from with_whole_job_price
)

select
    *,
    case when largest_rates then case greatest(*columns('^cost_of_'))
        {% for each in PRICED_MEASURES %} when cost_of_{{ each.name }} then '{{ each.name }}'
        {% endfor %}
    end end as dearest,
    case when largest_rates then greatest(*columns('^cost_of_')) else list_sum([*columns('^cost_of_')]) end as amount
from costed
