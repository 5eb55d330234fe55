-- How Grid Engine writes the amounts in a request, in the accounting file and in qstat.

-- A consumable with named units has them after the count, as in `1(gpu0)`.
create macro count_in(value) as try_cast(regexp_extract(value, '^([0-9.]+)($|\()', 1) as double);

create macro gib_in(value) as
try_cast(regexp_extract(value, '^([0-9.]+)[kmgtKMGT]?$', 1) as double)
* pow(1024, instr('KMGT', value[-1])) * pow(1000, instr('kmgt', value[-1])) / 1024 ** 3;

-- Seconds, or `H:M:S` in which any part may be empty.
create macro seconds_in(value) as case
    when regexp_matches(value, '^\d*:\d*:\d*$') then list_dot_product(
        list_transform(split(value, ':'), lambda part: ('0' || part)::double), [3600, 60, 1]
    )
    else count_in(value)
end;

-- A pattern such as `a100|v100` names no one model.
create macro model_in(value) as nullif(regexp_extract(lower(value), '^[\w.-]+$'), '');

-- A job's total, from what its master task and each of the others asked for. Only a master's host is ever named.
create macro job_total(of_master, of_others, per, slots) as case
    when per = 'job' or slots = 1 or coalesce(of_others, 0) = 0 then coalesce(of_master, case when slots = 1 then 0 * of_others end)
    when per <> 'host' then coalesce(of_master, 0) + of_others * (slots - 1)
end;

-- The problem of a job that asked for GPUs, as these two values, and has no total.
create macro gpu_doubt(total, of_master, of_others, is_per_host) as case
    when total is not null or not regexp_matches(lower(concat_ws(',', of_master, of_others)), '[1-9]|true') then null
    when is_per_host then 'gpus_per_host'
    else 'gpus_unknown'
end;

select
    cluster,
    gpu_resource,
    gpu_type_resource,
    coalesce(gpus_per, 'slot') as gpus_per,
    case when memory_resource is null then ['m_mem_free', 'mem_free', 'h_vmem'] else [memory_resource] end
        as memory_resources,
    coalesce(memory_per, 'slot') as memory_per
from reader_settings
