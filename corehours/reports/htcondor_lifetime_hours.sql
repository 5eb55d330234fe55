-- One row per cluster and HTCondor submitter in `grouped`, with its running total in core-hours.
select cluster, submitter, group_name, user_name, total / 3600 as core_hours
from grouped
order by cluster, core_hours desc, submitter
