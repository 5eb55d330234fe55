-- One row per month and kind in `kinds` that reaches it. The next script reads this as `ungrouped`.
-- Snapshots lack the Unix group, which `qstat_job_matches` has from the job log.
with reaching as (
    select distinct * exclude (month, reached_month), reached_month as month
    from kinds
    where reached_month in (select month from months)
)

select reaching.* replace (coalesce(unix_group, logged_unix_group) as unix_group)
from reaching
left join qstat_job_matches as logged
    on reaching.month = logged.month and reaching.cluster = logged.cluster
    and case when evidence = 'snapshots' then reaching.user_name end = logged.user_name
