-- One row per piece of `usage` that is billed, with the one of `refunds` that covers it, if any.
select usage.*, refunded_job
from usage
left join (
    select usage.month, usage.cluster, usage.job_id, source_segment, source_line, min(refunded_job) as refunded_job
    from usage
    inner join refunds
        on usage.month = refunds.month and usage.cluster = refunds.cluster and is_of_job(usage.job_id, refunds.job_id)
    where ran_at is null or (started_at <= ran_at and ran_at < ended_at)
    group by all
) using (month, cluster, job_id, source_segment, source_line)
where group_name <> '{{ INTERNAL }}'
