-- The rows of `{{ hours }}` and `storage` that have marks. `bits_of` gives those that bear on an allocation's unit.
create macro bits_of(unit) as case unit
    {% for name, bit in BITS_OF_MARKS.items() %} when '{{ name }}' then {{ bit }} {% endfor %}
    when 'quota_tib_months' then {{ BITS_OF_MARKS.tib_months }}
    when 'money' then 0 {% for each in BILLED_MEASURES %} + {{ BITS_OF_MARKS[each.name] }} {% endfor %}
end;

from (from {{ hours }} union all by name from storage) where marks is not null
