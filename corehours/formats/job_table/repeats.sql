-- One row per record that may share its job and start with another, with what tells it from those.
-- Equal rows of one table are different runs, so they are numbered. The first in one table is the first in another too.
create view keyed as
select
    *,
    (user_name, account, project, cores) as holding,
    -- In whole seconds, which is all that some copies keep. Without an id, who held what stands for one.
    (job_id, shifted(job_id), epoch_us(started_at) // 1000000, case when job_id is null then holding end) as start_key,
    epoch_us(coalesce(ended_at, submitted_at)) // 1000000 as end_key,
    hash(cluster, start_key, case when job_id is null or started_at is null then end_key end) as likeness
from records;

create table repeated as select likeness from keyed group by likeness having count(*) > 1;
set variable may_repeat = (select count(*) > 0 from repeated);
set variable may_share_start = true;

create table alike as
select
    month, cluster, likeness, holding, start_key, end_key, table_number,
    gpus, gpu_type, memory_gib, nodes, wall_seconds, cpu_seconds, queue, qos, state, submitted_at,
    source_id, source_segment, source_line
from keyed
semi join repeated using (likeness)
where getvariable('may_repeat');

-- A file that begins as another does has no records of its own for that part, but its later rows count on from there.
with in_each_file as (
    select *, true as is_own from alike
    union all by name
    select alike.* replace (shared_segments.source_id as source_id), false as is_own
    from alike
    inner join shared_segments using (month, source_segment)
),

numbered as (
    select
        *,
        row_number() over (
            partition by source_id, table_number, start_key, end_key, holding
            order by source_segment, gpus, gpu_type, memory_gib, nodes, wall_seconds, cpu_seconds, queue, qos, state,
                submitted_at, source_line
        ) as occurrence
    from in_each_file
),

-- Where one table has a job with several holdings or ends, those are an array's tasks, and no copies that disagree.
by_table as (
    select
        cluster,
        likeness,
        min(holding) <> max(holding) as has_holdings,
        min(end_key) < max(end_key) as has_ends,
        min(end_key) as first_end
    from in_each_file
    group by cluster, likeness, source_id, table_number
),

by_job as (
    select cluster, likeness, bool_or(has_holdings) as has_holdings, bool_or(has_ends) as has_ends, min(first_end) as first_end
    from by_table
    group by cluster, likeness
)

select source_segment, source_line, occurrence, has_holdings, end_key > first_end and not has_ends as ends_later
from numbered
inner join by_job using (cluster, likeness)
where is_own
