-- What `rated` usage cost, and what `credit_days` took off, between one of a group's `moves` and the next.
with cut as (
    select
        *,
        {{ part }} as part,
        share_within(started_at, ended_at, moved_at, moved_on_at) as share,
        -- The first close that knew of it.
        (select min(last_segment) from closes where last_segment >= source_segment) as known_by
    from (select *, job_size(cores) as job_size from rated)
    inner join moves using (month, group_name)
    where reaches(started_at, ended_at, moved_at, moved_on_at)
)

select
    month, cluster, group_name, 'usage', part, known_by, epoch(moved_at), exact_sum(amount * share),
    {% for each in BILLED_MEASURES %} exact_sum({{ each.stored_as }} * share) / {{ each.stored_per_unit }}, {% endfor %} null
from cut
group by all
union all
-- A day counts where its group ends it.
select
    for_month, cluster, group_name, for_kind, {{ part }}, null, epoch(moved_at), exact_sum(amount),
    {% for each in BILLED_MEASURES %} null, {% endfor %} issued_in
from (from credit_days union all by name from issued_credit_days)
inner join days using (day)
inner join moves using (month, group_name)
where day_to > moved_at and day_to <= moved_on_at
group by all
