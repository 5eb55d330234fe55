-- What `rated` usage cost, and what refunds and `allocation_use` took off, between one of a group's `moves` and the next.
with cut as (
    select
        *,
        {% for name in keys %} coalesce({{ name }}, '') || chr(31) || {% endfor %} '' as part,
        share_within(started_at, ended_at, moved_at, moved_on_at) as share,
        -- The first close that knew of it.
        (select min(last_segment) from closes where last_segment >= source_segment) as known_by
    from (select *, job_size(cores) as job_size from rated)
    inner join moves using (month, group_name)
    where reaches(started_at, ended_at, moved_at, moved_on_at)
)

select
    month, cluster, group_name, 'usage', part, known_by, epoch(moved_at), exact_sum(amount * share),
    {% for each in BILLED_MEASURES %} sum_hours({{ each.stored_as }} * share), {% endfor %}
from cut
group by all
union all
select month, cluster, group_name, 'credit', part, 0, epoch(moved_at), exact_sum(amount * share), {% for each in BILLED_MEASURES %} null, {% endfor %}
from cut
where refunded_job is not null
group by all
union all
select month, null, group_name, 'allowance', '', 0, epoch(moved_at), -sum(amount)::double, {% for each in BILLED_MEASURES %} null, {% endfor %}
from allocation_use
inner join days using (month, day)
inner join moves using (month, group_name)
where covers and day_to > moved_at and day_to <= moved_on_at
group by all
