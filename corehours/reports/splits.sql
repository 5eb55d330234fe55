-- One row per month, cluster, group, dimension and value of it, with the measures added up from `with_group_cells`.
-- A column of groups.csv is a dimension too, named as in `groups.department`. It tells only `(internal)` from other groups.
create table combined as
select
    month,
    cluster,
    group_name,
    cells,
    {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    {% for each in MEASURES %} exact_sum({{ each.stored_as }}) as {{ each.stored_as }}, {% endfor %}
    exact_sum(part_where(is_estimate, core_seconds)) as estimated_seconds,
    bit_or(too_low) as too_low,
    bit_or(too_high) as too_high,
    bit_or(estimated) as estimated,
    bit_or(if(uneven_from < groups_from or uneven_to > groups_to, present, 0)) as cut_by_a_move
from with_group_cells
where pieces > 0
group by all;

with listed as (
    from combined unpivot include nulls (value for dimension in ({{ DIMENSIONS | map(attribute="name") | join(", ") }}))
    union all by name
    select
        combined.* replace (if(group_name = '{{ INTERNAL }}', group_name, null) as group_name, estimated | cut_by_a_move as estimated),
        'groups.' || name as dimension,
        cell_of(group_name, cells[place]) as value
    from combined, group_columns
)

select
    month,
    cluster,
    group_name,
    dimension,
    value,
    {% for each in MEASURES %} exact_sum({{ each.stored_as }}) / {{ each.stored_per_unit }} as {{ each.name }}, {% endfor %}
    sum_hours(estimated_seconds) as estimated_core_hours,
    bit_or(too_low) as too_low, bit_or(too_high) as too_high, bit_or(estimated) as estimated
from listed
group by all
