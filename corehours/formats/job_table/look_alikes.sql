-- One row per record in `keyed` that another table has in another form: without its id, with other owners, or in another time zone.
set variable has_several_tables = (select min((source_id, table_number)) < max((source_id, table_number)) from records);
set variable has_some_ids = (select count(job_id) between 1 and count(*) - 1 from records);
set variable lacks_ids = (select count(job_id) < count(*) from records);

create table mixed as
select cluster, job_id, holding, started_at, end_key, source_id, table_number, source_segment, source_line, occurrence
from keyed
left join repeats using (source_segment, source_line)
where getvariable('has_several_tables') and getvariable('has_some_ids');
set variable may_repeat = getvariable('may_repeat') or (select count(*) > 0 from mixed);

-- The n-th of a table's equal rows without an id is the n-th such run that tables with ids have.
with tables_with_ids as (
    select distinct source_id, table_number from mixed where job_id is not null
),

with_ids as (
    select *, row_number() over (partition by cluster, holding, start_second, end_key order by job_id, occurrence) as number
    from (
        select distinct cluster, job_id, holding, epoch_us(started_at) // 1000000 as start_second, end_key, coalesce(occurrence, 1) as occurrence
        from mixed
        where job_id is not null
    )
),

identified as (
    select source_segment, source_line, with_ids.job_id as known_id, with_ids.occurrence as known_occurrence
    from (from mixed anti join tables_with_ids using (source_id, table_number)) as bare
    inner join with_ids
        on bare.cluster = with_ids.cluster and bare.holding = with_ids.holding and bare.end_key = with_ids.end_key
        and epoch_us(started_at) // 1000000 = start_second and coalesce(bare.occurrence, 1) = number
),

-- Zones differ by quarters of an hour, so both copies keep their place within one.
placed as (
    select
        hash(cluster, job_id, holding, end_key - epoch_us(started_at) // 1000000, end_key % 900) as in_any_zone,
        end_key, source_id, source_segment, source_line
    from keyed
    where getvariable('has_several_tables') and job_id is not null and started_at is not null
),

in_two_zones as (
    select in_any_zone, min(end_key) as first_end
    from placed
    group by in_any_zone
    having max(end_key) - min(end_key) between 1 and 14 * 3600 and min(source_id) < max(source_id)
),

-- Tables without ids may name a run's owners by different columns. Nothing then tells whether it is one run or two.
owned as (
    select cluster, job_id, cores, epoch_us(started_at) // 1000000 as start_second, end_key, holding, user_name, account, project,
        (source_id, table_number) as its_table, source_segment, source_line
    from keyed
    where getvariable('has_several_tables') and getvariable('lacks_ids') and started_at is not null
),

owned_otherwise as (
    select own.source_segment, own.source_line, true as has_fewer_owners
    from owned as own
    semi join (select distinct * exclude (job_id, source_segment, source_line), job_id is null as is_bare from owned) as other
        on own.cluster = other.cluster and own.cores = other.cores and own.start_second = other.start_second and own.end_key = other.end_key
        and own.its_table <> other.its_table and (own.job_id is null or is_bare)
        and own.holding > other.holding -- nulls sort last
        {% for name in ("user_name", "account", "project") %} and coalesce(own.{{ name }} = other.{{ name }}, true)
        {% endfor %}
)

select source_segment, source_line, known_id, known_occurrence, is_shifted, has_fewer_owners
from identified
full join owned_otherwise using (source_segment, source_line)
full join (
    select source_segment, source_line, true as is_shifted from placed inner join in_two_zones using (in_any_zone) where end_key > first_end
) using (source_segment, source_line)
