-- Each row of `daily_usage`, with the bits of the figures that it makes `too_low`, `too_high` or `estimated`.
{% set of_nodes = BITS.node_hours + BITS.energy_kwh %}
{% set of_hours = BITS.jobs - 1 %}
with with_figures as (
    select
        *,
        0 {% for each in MEASURES %} + if({{ each.stored_as }} > 0, {{ BITS[each.name] }}, 0) {% endfor %} as present,
        if(evidence = 'jobs', 0, {{ BITS.jobs }})
            {% for each in MEASURES if each.name in MAY_BE_UNKNOWN %} + if({{ each.stored_as }} is null, {{ BITS[each.name] }}, 0) {% endfor %}
            as absent
    from daily_usage
)

select
    *,
    if(core_seconds > 0, absent, 0) | case
        when doubt in {{ codes.gpus_too_low | list }} then {{ BITS.gpu_hours }}
        when doubt in {{ codes.too_low | list }} then {{ of_hours }} - {{ BITS.gpu_hours }} | present
        else 0
    end as too_low,
    present & (if(has_unsized_nodes, {{ of_nodes }}, 0) | case
        when doubt in {{ codes.too_high | list }} then {{ of_hours }}
        when doubt in {{ codes.gpus_too_high | list }} then {{ BITS.gpu_hours }}
        else 0
    end) as too_high,
    present & case when is_estimate then {{ of_hours }} when has_shared_nodes then {{ of_nodes }} else 0 end as estimated
from with_figures
