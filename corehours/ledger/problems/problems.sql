-- One row per problem in `found_problems`, with its message and whether it was `acknowledged`.
select
    * exclude (job_id, detail, file_version, wording, reason, has_hours_at_stake)
        replace (case when has_hours_at_stake then core_hours_at_stake else 0 end as core_hours_at_stake),
    worded(coalesce(wording, error('no problem is declared as ' || code)), job_id, core_hours_at_stake, detail) as message,
    reason is not null as is_acknowledged,
    reason as acknowledged_reason
from found_problems
left join (select problem_id, max(reason) as reason from acknowledgements group by all) using (problem_id)
order by cluster, source_file, source_line, message
