-- One row per closed month, cluster and group whose hours as now `known` differ from those `issued`.
select
    month,
    cluster,
    group_name,
    coalesce(issued.core_hours, 0) as issued_core_hours,
    coalesce(known.core_hours, 0) as core_hours,
    {%- for each in BILLED_HOURS %}
    case when coalesce(known.{{ each.name }}, issued.{{ each.name }}) is not null
        then coalesce(known.{{ each.name }}, 0) - coalesce(issued.{{ each.name }}, 0)
    end as difference_{{ each.name }},
    {%- endfor %}
from issued
full join known using (month, cluster, group_name)
-- GPU-hours that only a later release could read are no restatement.
where abs(difference_core_hours) > 1e-6 or (abs(difference_gpu_hours) > 1e-6 and issued.gpu_hours is not null)
order by cluster, group_name
