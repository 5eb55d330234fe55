-- What each different resource request reserves. Jobs repeat a few requests, so each is taken apart only once.

-- What follows `resource=` in a list of reservations, as in `4G/task`.
create macro reserved(rusage, resource) as
nullif(regexp_extract(split_part(':' || replace(rusage, ',', ':'), ':' || lower(resource) || '=', 2), '^[^:]*'), '');
create macro amount_in(item) as try_cast(regexp_extract(item, '^([0-9.]+)([kmgtp]b?)?(/(task|host|job))?$', 1) as double);
create macro per_in(item) as nullif(split_part(item, '/', 2), '');

create table distinct_requests as
with different as (
    select distinct cluster, coalesce(effective_res_req, res_req) as request from parsed
),

sections as (
    select
        *,
        array_to_string(regexp_extract_all(lower(replace(request, ' ', '')), 'rusage\[([^\]]*)', 1), ',') as rusage,
        -- The record says neither which alternative was granted, nor which hosts each part of a compound had.
        contains(rusage, '||') or regexp_matches(request, '\} *(\+|\|\|)') as is_ambiguous
    from different
    inner join reader_settings using (cluster)
),

items as (
    select
        *,
        reserved(rusage, 'mem') as memory_item,
        list_filter(
            list_transform(
                -- The first of these that is not 0 counts. LSF writes `bsub -gpu num=2` as `ngpus_physical=2.00`.
                ['ngpus_physical', gpu_resource, 'ngpus_excl_p', 'ngpus_excl_t', 'ngpus_shared', 'ngpus'],
                lambda resource: reserved(replace(rusage, '||', ','), resource)
            ),
            lambda item: item is not null and amount_in(item) is distinct from 0
        )[1] as gpu_item,
        regexp_matches(rusage, '(^|[,:])mem=[^,]*:(duration|decay)=') as is_memory_given_back
    from sections
)

select
    cluster,
    request,
    case when not is_ambiguous and not is_memory_given_back then nullif(amount_in(memory_item), 0) * pow(
        1024, instr('kmgtp', coalesce(nullif(regexp_extract(memory_item, '^[0-9.]+([kmgtp])', 1), ''), lower(memory_unit[1]))) - 3
    ) end as each_memory_gib,
    coalesce(per_in(memory_item), memory_per, 'host') as memory_per,
    gpu_item is not null as has_gpus,
    amount_in(reserved(rusage, 'ngpus_shared')) > 0 as asks_shared_gpus,
    case when not is_ambiguous then amount_in(gpu_item) end as each_gpus,
    coalesce(per_in(gpu_item), gpus_per, 'host') as gpus_per,
    nullif(
        concat_ws('_', regexp_replace(reserved(rusage, 'gmodel'), '[#-][0-9.]+[mgt]?b?$', ''), 'mig' || reserved(rusage, 'mig')), ''
    ) as gpu_model
from items;

from distinct_requests
