-- One row per period, cluster and type of GPU in `used_and_offered`, with its utilization.
-- A type's use is unknown if the records tell of no GPUs, or name no type for over a hundredth of them.
with judged as (
    select
        *,
        coalesce(
            sum(part_where(breakdown.gpu_type is null and capacity_gpu_hours is null, gpu_hours)) over whole
                <= sum(gpu_hours) over whole / 100,
            sum(used_core_hours) over whole is null
        ) as is_known
    from used_and_offered
    window whole as (partition by period, breakdown.cluster)
)

select
    * replace (
        -- Here `utilization_pct` follows the GPU-hours.
        {% for bits in ("too_low", "too_high", "estimated") %} if({{ bits }} & {{ BITS.gpu_hours }} > 0, {{ BITS.gpu_hours + BITS.core_hours }}, 0) as {{ bits }},
        {% endfor %}
        coalesce(gpu_hours, case when is_known then 0 end) as gpu_hours,
        case when is_known then idle_while_waiting_gpu_hours end as idle_while_waiting_gpu_hours
    ),
    case when is_known then percent(coalesce(rated_gpu_hours, 0), available_gpu_hours) end as utilization_pct
from judged
where judged.gpu_hours > 0 or capacity_gpu_hours > 0 or waiting_gpu_hours > 0
