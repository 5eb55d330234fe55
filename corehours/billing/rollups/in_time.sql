-- The charges in `at_month_end`. Those of a group that moved within the month are split by its `times_of_use`.
-- A closed month goes by the use and the credits that were known at its close.
create macro share_of(amount, whole, otherwise) as coalesce(amount / nullif(whole, 0), otherwise);

-- An adjustment is all that is now billed for the use, as now split, less what was billed before, as it was split then.
with billed_before as (
    select
        adjusted.*, earlier.cluster, earlier.for_kind,
        max(max(earlier.month)) over (partition by adjusted.month, for_month, group_name) as earlier_month,
        {% for name in figures %} sum(earlier.{{ name }}) as {{ name }}, {% endfor %}
    from (
        select distinct month, day, placed_at, for_month, group_name, kind, is_open
        from at_month_end
        semi join times_of_use using (for_month, group_name)
        where kind = 'adjustment' and follows_use(for_kind, cluster)
    ) as adjusted
    inner join all_charges as earlier using (for_month, group_name)
    where earlier.month < adjusted.month and follows_use(earlier.for_kind, earlier.cluster)
    group by adjusted.month, day, placed_at, for_month, group_name, adjusted.kind, is_open, earlier.cluster, earlier.for_kind
),

terms as (
    select
        *, month as as_of, 1 as direction,
        case when kind in ('usage', 'credit') then {{ part }} end as part
    from at_month_end
    union all by name
    select * exclude (earlier_month), unnest([month, earlier_month]) as as_of, unnest([1, -1]) as direction from billed_before
),

weights as (
    select
        asked.*, moved_at,
        if(for_kind = 'usage', last_segment is null or coalesce(known_by <= last_segment, false), issued_in is not null) as was_known,
        {% for name in figures %} sum({{ name }}) as {{ name }}, {% endfor %}
    from (select distinct as_of, for_month, cluster, group_name, for_kind, part from terms) as asked
    inner join times_of_use as times using (for_month, group_name, for_kind)
    left join closes on as_of = closed_month
    where asked.cluster is not distinct from times.cluster and coalesce(asked.part = times.part, true)
        and coalesce(issued_in = as_of, true)
    group by all
),

shares as (
    select
        as_of, for_month, cluster, group_name, for_kind, part, moved_at,
        {% for name in figures %} share_of({{ name }}, sum({{ name }}) over whole, 1 / count(*) over whole) as share_of_{{ name }},
        {% endfor %}
    from (from weights qualify was_known = max(was_known) over (partition by as_of, for_month, cluster, group_name, for_kind, part))
    window whole as (partition by as_of, for_month, cluster, group_name, for_kind, part)
)

select terms.* replace (
    {% for each in BILLED_MEASURES %} direction * {{ each.name }} * coalesce(share_of_{{ each.name }}, 1) as {{ each.name }}, {% endfor %}
    (direction * amount * coalesce(share_of_amount, 1))::decimal(38, 9) as amount,
    coalesce(moved_at, placed_at) as placed_at
)
from terms
left join shares
    on (terms.as_of, terms.for_month, terms.group_name, terms.for_kind) = (shares.as_of, shares.for_month, shares.group_name, shares.for_kind)
    and terms.cluster is not distinct from shares.cluster and terms.part is not distinct from shares.part
