-- How many keys of `jobs` appear more than once. Numbers are quicker to compare than text, so `run_id` goes first.
with repeated as (
    select cluster, job_id, run_id
    from result
    where run_id in (select run_id from result group by run_id having count(*) > 1)
    group by all
    having count(*) > 1
)

select count(*) as keys from repeated
