create macro seconds_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 1e6;
create macro plus_seconds(instant, seconds) as make_timestamptz(epoch_us(instant) + (seconds * 1e6)::bigint);

-- Whether a piece of usage reaches into a stretch, and the share of it that lies there. A null stretch is all time.
create macro reaches(started_at, ended_at, since, until) as
since is null or (started_at < until and (ended_at > since or started_at = since));
create macro share_within(started_at, ended_at, since, until) as case
    when since is null or (started_at >= since and ended_at <= until) then 1
    else seconds_between(greatest(started_at, since), least(ended_at, until)) / seconds_between(started_at, ended_at)
end;

-- Adding doubles depends on their order, which depends on how files arrived. Whole numbers add up exactly.
create macro exact_sum(x) as sum(floor(x)) + sum(((x - floor(x)) * 1e15)::bigint) / 1e15;
create macro sum_hours(seconds) as exact_sum(seconds) / 3600;
create macro percent(part, whole) as 100 * part / nullif(whole, 0);

-- All of an amount where the condition holds, none where it doesn't, and unknown where that is unknown.
create macro part_where(condition, amount) as case when condition then amount when not condition then 0 end;

-- Whether an instant lies in a month. What has no time lies in the month that has no bounds,
-- which is taken to end before any real time.
create macro lies_in(instant, month_from, month_to) as
coalesce(instant, '-infinity') >= coalesce(month_from, '-infinity') and coalesce(instant, '-infinity') < coalesce(month_to, '1000-01-01');

-- `hash` alone often gives one number to two long texts that differ only in their 8th and 16th letters, say.
-- So where it must tell texts apart, it is also given each of them shifted.
create macro shifted(text) as case when strlen(text) > 8 then '....' || text end;

-- One number for a kind of span in a month. Joined on the two, DuckDB would try every month's kinds for each span.
create macro kind_in(span_kind, month_from) as hash(span_kind, month_from);

create macro day_in_utc(instant) as epoch_us(instant) // 86400000000;
create macro pair_of_days(first_day, last_day) as first_day * 100000 + last_day;
create macro utc_days_of(since, until) as pair_of_days(day_in_utc(since), day_in_utc(until));

-- The job itself, a task of it, or the job with its server's name.
create macro is_of_job(job_id, wanted) as
starts_with(job_id, wanted) and substr(job_id, len(wanted) + 1, 1) in ('', '[', '_', '.', '+');

-- A task of an array in PBS or LSF: `7[2]`, or `7-2` in old versions of Torque. Unlike `and`, `case` spares the pattern.
create macro is_array_task(job_id) as
case when contains(job_id, '[') then true when contains(job_id, '-') then regexp_matches(job_id, '^\d+-\d') else false end;

-- What stays of a pending Slurm job's id from one export to the next. A range such as `5_[2-9]` shrinks as tasks start.
create macro pending_name(job_id) as split_part(job_id, '[', 1);

-- From `a100=1,v100=2` and a total of 4, a list of each type with its count. The one left over has no type.
create macro typed_counts(typed_gpus) as [
    {gpu_type: split_part(entry, '=', 1), gpus: split_part(entry, '=', 2)::double}
    for entry in coalesce(split(typed_gpus, ','), [])
];
create macro by_gpu_type(typed_gpus, total) as list_append(
    typed_counts(typed_gpus),
    {gpu_type: null, gpus: coalesce(total, 0) - coalesce(list_sum([each.gpus for each in typed_counts(typed_gpus)]), 0)}
);

-- A cost is microseconds × a price in ten-billionths × a factor in millionths. A cent is therefore
-- 3.6e9 × 1e10 × 1e6 / 100 of those. Half of that is added, to round away from zero.
create macro in_microseconds(seconds) as round(seconds * 1e6)::hugeint;
create macro in_cents(cost) as
sign(cost) * ((abs(cost::hugeint) + 180000000000000000000000) // 360000000000000000000000);
create macro cost_of(quantity, price) as
round(quantity::decimal(38, 10) * 3600000000)::hugeint * round(price::decimal(38, 12) * 10000000000)::hugeint * 1000000;
create macro in_currency(cost) as cost / 3.6e25;
create macro money(cents) as cents::decimal(18, 0) * 0.01;

-- Whether a row of `charges` belongs to the time of some use: usage, what covers it, and the refund of a job.
create macro follows_use(for_kind, cluster) as for_kind in ('usage', 'allowance') or (for_kind = 'credit' and cluster is not null);

-- From `c[08-10],g2.example.org`, each machine by the name that logs and snapshots have in common: c08, c09, c10 and g2.
create macro machine_name(host) as lower(split_part(host, '.', 1));
create macro numbers_in(ranges) as flatten([
    [
        lpad(number::varchar, greatest(len(split(part, '-')[1]), len(number::varchar))::integer, '0')
        for number in range(split(part, '-')[1]::bigint, split(part, '-')[-1]::bigint + 1)
    ]
    for part in regexp_extract_all(ranges, '\b\d{1,6}(?:-\d{1,6})?\b')
]);
create macro machines_in(hosts) as flatten([
    case when contains(item, '[')
        then [
            machine_name(split_part(item, '[', 1) || number || split_part(item, ']', 2))
            for number in numbers_in(regexp_extract(item, '\[(.*?)\]', 1))
        ]
        else [machine_name(item)]
    end
    for item in regexp_extract_all(hosts, '(?:[^,\[]|\[[^\]]*\])+')
]);
