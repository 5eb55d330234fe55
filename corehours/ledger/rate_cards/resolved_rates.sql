-- One row per class of usage in `to_rate` and time in `stretches`, with the prices, weights and factor of `entries`.
-- Entries are matched to classes, which are few, and not to rows. Only dimensions that an entry names tell classes apart.
set variable named = (
    select [{% for each in DIMENSIONS %} case when count({{ each.name }}) > 0 then '{{ each.name }}' else '' end, {% endfor %}]
    from entries
);
create macro if_named(dimension, value) as case when dimension in getvariable('named') then value end;

-- Whether another measure pays for this one: the dearest, or one that prices the whole job.
create macro is_waived(measure, price, is_late, dearest, has_whole_job_price) as
coalesce(dearest <> measure and price is not null, false) or (has_whole_job_price and coalesce(is_late, true));

create table classes as
select *, row_number() over () as class
from (
    select distinct
        month,
        cluster,
        group_name,
        {% for each in DIMENSIONS %} if_named('{{ each.name }}', {{ each.name }}) as class_{{ each.name }},
        {% endfor %}
    from to_rate
);

create table resolved as
with matches as (
    select
        class,
        entries.*,
        coalesce(min(rate_card) filter (kind = 'rates' and measure is not null) over (partition by class, since), 0) as own_rate_card
    from classes
    inner join entries
        on classes.cluster = entries.cluster and classes.month = entries.month
        and (groups is null or list_contains(groups, group_name))
        {% for each in DIMENSIONS %} and ({{ each.name }} is null or {{ each.name }} = class_{{ each.name }})
        {% endfor %}
),

-- Only a measure that needs a price takes one from a later rate card.
ranked as (
    select
        *,
        case
            when kind = 'rates' and (rate_card = own_rate_card or measure in {{ BILLED_MEASURES | map(attribute="name") | list }})
                then measure
        end as priced,
        case when kind = 'units' and rate_card = own_rate_card then measure end as weighted,
        kind = 'factors' and rate_card = own_rate_card as is_factor,
        (rate_card, -specificity, label) as rank
    from matches
),

by_class as (
    select
        class,
        since,
        {% for each in PRICED_MEASURES %}
        arg_min(value, rank) filter (priced = '{{ each.name }}') as price_of_{{ each.name }},
        arg_min(label, rank) filter (priced = '{{ each.name }}') as label_of_{{ each.name }},
        arg_min(dated, rank) filter (priced = '{{ each.name }}') as date_of_{{ each.name }},
        min(rate_card - own_rate_card) filter (priced = '{{ each.name }}') > 0 as is_late_{{ each.name }},
        arg_max(value, specificity) filter (weighted = '{{ each.name }}') as units_of_{{ each.name }},
        {% endfor %}
        bool_or(is_largest) filter (kind = 'rates' and rate_card = own_rate_card) as largest_rates,
        bool_or(is_largest) filter (kind = 'units' and rate_card = own_rate_card) as largest_units,
        round(product(value / 1e10) filter (is_factor) * 1e6)::bigint as millionths,
        string_agg(concat_ws(' ', nullif(label, ''), '×', format('{:g}', value / 1e10)), ', ' order by label)
            filter (is_factor) as factor_label
    from ranked
    group by class, since
)

select * replace (coalesce(millionths, 1000000) as millionths), row_number() over () as resolved_rate
from classes
inner join stretches using (month, cluster)
left join by_class using (class, since);

from resolved
