select
    {{ keys }},
    {% include "reports/job_size.sql" %} as size_band,
    is_failed,
    usage.cpu_seconds is not null as is_measured,
    exact_sum(core_seconds) as seconds,
    exact_sum(cpu_seconds) as consumed_seconds,
    -- A run that uses more than it holds does not make up for another. A sub-task holds nothing, and adds to its run.
    exact_sum(case when core_seconds > 0 and cpu_seconds > core_seconds then cpu_seconds - core_seconds end) as excess_seconds,
    exact_sum(memory_gib_seconds * memory_used_pct / 100) as peak_gib_seconds,
    exact_sum(case when memory_used_pct is not null then memory_gib_seconds end) as allocated_gib_seconds,
    exact_sum(case when time_limit_used_pct > 1e-6 then core_seconds end) as limited_seconds,
    exact_sum(case when time_limit_used_pct > 1e-6 then core_seconds / time_limit_used_pct * 100 end) as allowed_seconds
from usage
group by all
