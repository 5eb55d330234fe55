-- Each row of `spans`, where a run of `exclusive_runs` holds all slots that its host had at its start.
-- A parallel job may have had more hosts, so that is only a lower bound.
create table whole_hosts as
select
    source_segment,
    source_line,
    is_size_unsure,
    least_cores * coalesce(threads_per_core, 1) as slots_of_host,
    case when slots_of_host is null then 'host_size_unknown' when slots > 1 then 'hosts_not_logged' end as host_doubt
from exclusive_runs
left join threaded using (cluster)
left join host_sizes on exclusive_runs.cluster = host_sizes.cluster and exclusive_runs.hosts = host_sizes.hosts
    and started_at >= sized_from and started_at < sized_before;

select
    spans.* replace (greatest(cores, slots_of_host) as cores, coalesce(host_doubt, code) as code),
    host_doubt is not null or is_size_unsure is true as is_estimate
from spans
left join whole_hosts using (source_segment, source_line)
