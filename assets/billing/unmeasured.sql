-- Core-hours that pay nothing for a measure that has a price, because their records do not give it.
{%- for each in ADD_ON_MEASURES %}
select by_term.month, by_term.cluster, '{{ each.price }}' as price, sum(hours_without_{{ each.name }}) as core_hours
from by_term
inner join terms using (term)
where price_of_{{ each.name }} > 0 and hours_without_{{ each.name }} > 0
group by all
{{ "union all" if not loop.last }}
{%- endfor %}
