-- The runs of one job have one user, and only the last can have ended well.
select job_id
from usage
where cluster = $cluster and is_of_job(job_id, $job_id) and core_seconds > 0
group by job_id
having count(distinct user_name) > 1 or count(distinct (source_segment, source_line)) filter (not is_failed) > 1
