-- One row per charge of an open month: its own `items` added up, and adjustments to what was `billed` before.
-- `billed` is the closed months' charges. It has rows only for the month after the latest closed one.
with due as (
    select
        month,
        for_month,
        cluster,
        group_name,
        for_kind,
        rounded_with,
        cost is null as is_unpriced,
        case when for_kind = 'usage' and not bool_and(measure in {{ STORAGE_MEASURES | map(attribute="name") | list }})
            then coalesce(exact_sum(part_where(measure = 'core_hours', quantity)), 0)
        end as core_hours,
        exact_sum(case when measure = 'gpu_hours' then quantity end) as gpu_hours,
        exact_sum(case when measure = 'tib_months' then quantity end) as tib_months,
        money(in_cents(sum(cost))) as amount,
        case when for_kind <> 'usage' then any_value(description) when is_unpriced then 'no rate' end as note
    from items
    group by month, for_month, cluster, group_name, for_kind, rounded_with, is_unpriced
),

-- What each closed month now comes to, less all that was billed for it.
differences as (
    select
        for_month,
        cluster,
        group_name,
        for_kind,
        is_unpriced,
        {% for each in BILLED_MEASURES %} exact_sum(direction * {{ each.name }}) as {{ each.name }}, {% endfor %}
        sum(direction * amount) as amount,
        list(distinct note order by note) filter (direction > 0 and for_kind in ('credit', 'extra') and note is not null) as reasons,
        coalesce(string_agg(note) filter (direction < 0), '') as reasons_billed
    from (
        select *, 1 as direction from due where for_month < month
        union all by name
        select *, -1 as direction, amount is null as is_unpriced from billed
    )
    group by all
),

-- Nothing has been read for these since the latest close, which another release made.
upgraded as (
    select for_month, cluster
    from settled
    inner join unchanged_since_upgrade using (month)
    anti join (select month as for_month, cluster as late_cluster, last_segment from priced) as late
        on settled.for_month = late.for_month and cluster = late_cluster and last_segment > last_closed_segment
    where repriced_for is null
),

-- Something was billed at a price that no longer stands.
mispriced as (
    select distinct for_month, cluster, group_name, true as was_mispriced
    from (
        select for_month, cluster, group_name, measure, unit_price, factor
        from billed_lines
        where measure is not null
        group by all
        having exact_sum(quantity) > 1e-6
        except
        select for_month, cluster, group_name, measure, unit_price, factor from items
    )
    semi join items using (for_month, cluster, group_name, measure)
),

-- A month's repricing is the cause only where it changed a price, or where the hours are the same.
explained as (
    select
        *,
        false {% for each in BILLED_MEASURES %} or coalesce(abs(sum({{ each.name }}) over whole) > 1e-6, false) {% endfor %}
            as has_other_hours,
        -- Hours that only go from unpriced to priced have been given a rate.
        case
            when for_kind = 'usage' and (for_month, cluster) in (select (for_month, cluster) from upgraded)
                and (has_other_hours or not bool_or(is_unpriced) over whole) then 'upgrade'
        end as cause
    from differences
    where amount <> 0 {% for each in BILLED_MEASURES %} or abs({{ each.name }}) > 1e-6 {% endfor %}
    window whole as (partition by for_month, cluster, group_name, for_kind)
),

adjustments as (
    select
        * exclude (reasons, reasons_billed, is_repriced, repriced_for, is_by_day, was_mispriced, has_other_hours),
        0 as rounded_with,
        concat_ws(
            ': ',
            case
                when for_kind <> 'usage' then for_kind || 's for '
                when repriced_for is not null and not has_other_hours then 'prices of '
                when repriced_for is not null and was_mispriced then if(core_hours is null, 'storage', 'hours') || ' and prices of '
                else if(core_hours is null, 'storage', 'hours') || ' of '
            end || for_month || ' changed after it closed' || case when is_unpriced then '; no rate' else '' end,
            nullif(array_to_string([each for each in reasons if not contains(reasons_billed, each)], '; '), ''),
            case when for_kind = 'usage' and (was_mispriced or not has_other_hours) then repriced_for end,
            case when cause = 'upgrade' then 'a new release of corehours reads its records more exactly' end
        ) as note
    from explained
    inner join settled using (for_month)
    left join mispriced using (for_month, cluster, group_name)
)

select *, for_kind as kind from due where for_month = month
union all by name
select *, 'adjustment' as kind from adjustments
