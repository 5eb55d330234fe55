-- Each row of the roll-up's source that the filters leave, with the struct `breakdown`.
-- Asked only if --where may have named a value that nothing has.
create view tested_values with (defer_binding) as
select {% for each in tested %} list(distinct coalesce({{ each.expression }}, '')), {% endfor %} 1 from {{ rows }};

-- The rows that --cluster and --where leave, each with its breakdowns in one struct.
select
    *,
    {is_rest: false, {% for each in shown %} {{ each.field }}: breakdown_{{ each.field }}, {% endfor %}} as breakdown,
    -- The tree of accounts repeats a row for every account above its own. Only that of `root` is no repeat.
    {% for each in subtotalled %} breakdown_{{ each.field }} is distinct from 'root' or {% endfor %} false as is_repeat
from (
    select *, {% for each in shown %} {{ each.expression }} as breakdown_{{ each.field }}, {% endfor %}
    from {{ rows }}
    where (getvariable('cluster') is null or cluster = getvariable('cluster'))
        {% for each in tested %} and coalesce({{ each.expression }}, '') in getvariable('accepted')[{{ loop.index }}]
        {% endfor %}
)
