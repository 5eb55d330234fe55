-- One row per chosen group that gets a page, with the names of the `page_` views in which it has rows.
-- Each view is loaded as an `own_` table, with the group that may read each row. All who share a budget read it.
{% for name in names %}
create table own_{{ name }} as
select
    columns(lambda name: name <> 'shared_by'),
    {% if name == "budgets" %} unnest(coalesce(shared_by, ["group"])) {% else %} "group" {% endif %} as reader
from (select *, row_number() over () as ordinal from page_{{ name }})
order by reader;
{% endfor %}

select reader, list(name)
from (
    {% for name in names %} select distinct reader, '{{ name }}' as name from own_{{ name }} {{ "union all" if not loop.last }}
    {% endfor %}
)
where reader <> '{{ INTERNAL }}' and is_chosen(reader)
group by reader
having list(name) <> ['owners']
order by reader
