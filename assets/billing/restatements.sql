select
    month,
    cluster,
    group_name,
    coalesce(issued.core_hours, 0) as issued_core_hours,
    coalesce(known.core_hours, 0) as core_hours,
    coalesce(known.core_hours, 0) - issued_core_hours as difference_core_hours,
    case when coalesce(known.gpu_hours, issued.gpu_hours) is not null
        then coalesce(known.gpu_hours, 0) - coalesce(issued.gpu_hours, 0)
    end as difference_gpu_hours
from issued
full join known using (month, cluster, group_name)
where abs(difference_core_hours) > 1e-6 or abs(difference_gpu_hours) > 1e-6
order by cluster, group_name
