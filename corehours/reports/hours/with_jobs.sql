-- One row per period and breakdown of `hours`. Where there is a job log, no jobs is 0 and not unknown.
select * replace (coalesce(jobs, case when has_job_log then 0 end) as jobs) from hours
