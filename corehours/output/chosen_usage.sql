create macro is_chosen(value, wanted) as wanted is null or value = wanted;

create table pieces as
select *, row_number() over () as piece
from ledger
where is_chosen(cluster, getvariable('cluster'))
    and is_chosen(group_name, getvariable('group_name'))
    and is_chosen(user_name, getvariable('user_name'))
    and (getvariable('job_id') is null or is_of_job(job_id, getvariable('job_id')))
    and source_segment > getvariable('after_segment');

from pieces
