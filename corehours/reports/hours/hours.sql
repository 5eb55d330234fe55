-- One row per period and breakdown of `placed`: its hours of each measure, jobs and users.
with by_evidence as (
    select
        period,
        breakdown,
        evidence,
        list(distinct user_name) as user_names,
        min(cluster) as a_cluster,
        exact_sum(shared) as shared,
        {% for each in MEASURES %} exact_sum({{ each.stored_as }}) as {{ each.stored_as }},
        {% endfor %}
        -- Uneven usage becomes an estimate wherever a period or a breakdown cuts it.
        exact_sum(case when is_estimate or uneven_from < unchanged_from or uneven_to > unchanged_to then core_seconds end)
            as estimated_seconds,
        bit_or(too_low) as too_low,
        bit_or(too_high) as too_high,
        bit_or(estimated | if(uneven_from < unchanged_from or uneven_to > unchanged_to, present, 0)) as estimated,
        sum(jobs) as jobs,
        bool_or(has_job_log) as has_job_log,
        bool_or(is_provisional) as is_provisional,
        bool_or(is_partial) as is_partial
    from placed
    group by all
)

select
    period,
    breakdown,
    coalesce(sum_hours(core_seconds), 0) as core_hours,
    coalesce(sum_hours(estimated_seconds), 0) as estimated_core_hours,
    {% for each in OTHER_MEASURES %} exact_sum({{ each.stored_as }}) / {{ each.stored_per_unit }} as {{ each.name }},
    {% endfor %}
    bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated,
    min(a_cluster) as a_cluster,
    exact_sum(shared) as shared,
    coalesce(sum(jobs), case when bool_or(has_job_log) then 0 end) as jobs, -- with a job log, no jobs is 0 and not unknown
    nullif(list_unique(flatten(list(user_names))), 0) as users,
    arg_min(evidence, (coalesce(-core_seconds, 'infinity'), evidence)) as evidence, -- that with the most hours
    bool_or(is_provisional) as is_provisional,
    bool_or(is_partial) as is_partial
from by_evidence
group by all
