-- One row per period and breakdown of `placed`, with its hours and its amount in whole cents.
with added_up as (
    select
        period,
        breakdown,
        min(group_name) as a_group,
        {% for each in BILLED_MEASURES %} round(exact_sum({{ each.name }}), 9) + 0 as {{ each.name }}, {% endfor %}
        sum(amount) as amount,
        bool_or(is_open) as is_provisional,
        -- An open month's sum also lacks the charges of a cluster whose records are missing.
        coalesce(bool_or(was_partial or (is_open and placed.is_partial)), false) as is_partial,
        bit_or(too_low) as too_low,
        -- A part of a charge has the marks of the whole, which say nothing of a measure that the part has none of.
        {% for bits in ("too_high", "estimated") %}
        bit_or({{ bits }} & (0 {% for each in BILLED_MEASURES %} + if(placed.{{ each.name }} <> 0, {{ BITS_OF_MARKS[each.name] }}, 0) {% endfor %})) as {{ bits }},
        {% endfor %}
        not bool_or((was_partial or (is_open and placed.is_partial)) and placed.core_hours is not null) as has_whole_hours,
        not bool_or(was_partial and placed.tib_months is not null) as has_whole_storage
    from placed
    group by period, breakdown
)

-- Parts of a charge have fractions of a cent. Rounding their running total loses none.
select * replace ((round(sum(amount) over so_far + 0.00001, 2) - round(sum(amount) over so_far - amount + 0.00001, 2))::decimal(18, 2) as amount)
from added_up
window so_far as (partition by period order by a_group, breakdown rows unbounded preceding)
