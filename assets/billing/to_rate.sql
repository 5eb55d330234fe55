-- Usage that is billed, with the refund that covers it, if any.
select usage.*, refunded_job
from usage
left join (
    select usage.month, usage.cluster, usage.job_id, min(refunds.job_id) as refunded_job
    from usage
    inner join refunds
        on usage.month = refunds.month and usage.cluster = refunds.cluster and is_of_job(usage.job_id, refunds.job_id)
    group by all
) using (month, cluster, job_id)
where group_name <> '{{ INTERNAL }}'
