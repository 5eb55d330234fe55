-- One row per chosen group that gets a page, with the names of the `page_` views in which it has rows.
-- Each view is loaded as an `own_` table, with the group that may read each row. All who share a budget read it.
{% for name in names %}
create table own_{{ name }} as
select * exclude (shared_by), unnest(coalesce(shared_by, ["group"])) as reader
from (
    select *, row_number() over () as ordinal from page_{{ name }}
    union all by name
    select null::varchar[] as shared_by where false
)
order by reader;
{% endfor %}

select reader, list(name)
from (
    select null as reader, null as name where false
    {% for name in names %} union select reader, '{{ name }}' from own_{{ name }}
    {% endfor %}
)
where reader <> '{{ INTERNAL }}' and is_chosen(reader)
group by reader
having list(name) <> ['owners']
order by reader
