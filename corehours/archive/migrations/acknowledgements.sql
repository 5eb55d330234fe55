-- One row per acknowledgement, under the id that its problem has today.
-- Some details quote the export to make, which then had more columns and one variable less.
create macro former_detail(detail) as (detail)
    .replace('User,UID,Submit', 'User,UID,WCKey,Submit')
    .replace('NodeList,Reservation', 'NodeList,Reservation,JobName')
    .replace(' SLURM_BITSTR_LEN=0 sacct', ' sacct');

-- Release 1.1 made a problem's id from its message, less numbers and names.
from acknowledged
union all
select found_problems.problem_id, reason
from found_problems
left join former_wordings using (code)
inner join acknowledged on acknowledged.problem_id = left(md5(concat_ws(
    '|',
    coalesce(source_id, source_file),
    file_version,
    source_line,
    severity,
    regexp_replace(
        worded(coalesce(former_wording, '{detail}'), job_id, core_hours_at_stake, former_detail(detail)),
        '\S*[\d@]\S*', '', 'g'
    )
)), 10)
