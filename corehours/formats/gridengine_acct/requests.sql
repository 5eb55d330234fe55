-- What each different category asks for, for each number of slots that it comes with.
-- Jobs repeat a few categories, so each is taken apart only once.

-- The hard requests among some options, as `,name=value,name=value`. Soft ones may not have been granted.
create macro hard_requests(options, flag) as ',' || array_to_string(
    regexp_extract_all(regexp_replace(' ' || options, ' -soft .*?( -hard|$)', '', 'g'), ' ' || flag || ' (\S+)', 1), ','
);
create macro in_scope(category, scope) as split_part(split_part(' ' || category, ' -scope ' || scope, 2), ' -scope ', 1);
create macro requested(requests, resource) as nullif(split_part(split_part(requests, ',' || resource || '=', 2), ',', 1), '');
create macro first_named(requests, resources) as list_filter(resources, lambda each: contains(requests, ',' || each || '='))[1];

create table sized as select distinct cluster, category, slots from parsed;

-- Categories that differ only in their user, queue, project or size ask for the same.
create table categories as
select *, regexp_replace(' ' || category, ' -(?:[uUqP] \S+|pe \S+ \S+)', '', 'g') as options
from (select distinct cluster, category from sized);

-- Each step is a table, since DuckDB would otherwise plan these long expressions once for every use of them.
create table scoped as (
    select
        *,
        hard_requests(split_part(' ' || category, ' -scope ', 1), '-l') || hard_requests(in_scope(category, 'global'), '-l')
            as of_all,
        hard_requests(in_scope(category, 'master'), '-l') || hard_requests(category, '-masterl') || of_all as of_master,
        hard_requests(in_scope(category, 'slave'), '-l') || of_all as of_others,
        -- Univa's requests for ranges of tasks are not taken apart.
        hard_requests(regexp_extract(category, '-petask .*'), '-l') as of_ranges
    from (select distinct cluster, options, options as category from categories)
    inner join consumables using (cluster)
);

create table named as (
    select
        *,
        first_named(of_master, memory_resources) as master_memory,
        first_named(of_others, memory_resources) as other_memory,
        requested(of_master, gpu_resource) as master_value,
        requested(of_others, gpu_resource) as other_value,
        requested(of_ranges, gpu_resource) is null as are_gpus_plain,
        requested(of_ranges, coalesce(master_memory, other_memory)) is null as is_memory_plain
    from scoped
);

create table asked as
select
    cluster,
    options,
    gpus_per,
    memory_per,
    master_value,
    other_value,
    case when are_gpus_plain then count_in(master_value) end as master_gpus,
    case when are_gpus_plain then count_in(other_value) end as other_gpus,
    model_in(requested(of_master || of_others, gpu_type_resource)) as master_model,
    model_in(requested(of_others || of_master, gpu_type_resource)) as other_model,
    case when is_memory_plain then gib_in(requested(of_master, master_memory)) end as master_gib,
    case when is_memory_plain then gib_in(requested(of_others, other_memory)) end as other_gib,
    seconds_in(requested(of_master, 'h_rt')) as time_limit_seconds,
    regexp_matches(of_master || of_others || of_ranges, '(?i),excl(usive)?(=(true|t|1(\.0*)?))?(,|$)') as is_exclusive
from named;

create table distinct_requests as
select
    cluster,
    category,
    slots,
    time_limit_seconds,
    is_exclusive,
    job_total(master_gpus, other_gpus, gpus_per, slots) as requested_gpus,
    case when requested_gpus = master_gpus and requested_gpus > 0 then master_model
        when requested_gpus > 0 and (coalesce(master_gpus, 0) = 0 or master_model = other_model) then other_model
    end as requested_gpu_type,
    case when requested_gpus > master_gpus and master_gpus > 0 and master_model <> other_model
        then master_model || '=' || master_gpus || ',' || other_model || '=' || (requested_gpus - master_gpus)
    end as requested_typed_gpus,
    nullif(job_total(master_gib, other_gib, memory_per, slots), 0) as requested_gib,
    gpu_doubt(requested_gpus, master_value, other_value, gpus_per = 'host' and other_gpus is not null) as doubt
from sized
inner join categories using (cluster, category)
inner join asked using (cluster, options);

from distinct_requests
