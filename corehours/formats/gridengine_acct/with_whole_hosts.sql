-- Each row of `spans`, where a run of `exclusive_runs` holds all slots of its host in `host_sizes`.
-- A parallel job may have had more hosts, so that is only a lower bound.
create table whole_hosts as
select
    source_segment,
    source_line,
    cores_of_hosts * coalesce(threads_per_core, 1) as slots_of_host,
    case when slots_of_host is null then 'host_size_unknown' when slots > 1 then 'hosts_not_logged' end as host_doubt
from exclusive_runs
left join host_sizes using (month, cluster, hosts)
left join threaded using (cluster);

select
    spans.* replace (greatest(cores, slots_of_host) as cores, coalesce(host_doubt, code) as code),
    host_doubt is not null as is_estimate
from spans
left join whole_hosts using (source_segment, source_line)
