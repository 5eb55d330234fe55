-- Spans with their group: `(internal)`, else from `users.csv`, else from their own attributes, and then by its alias.
-- A user who changes group gives a span one row for each membership, which holds from `member_from` to `member_to`.

create macro stated(attribute) as case
    when not list_contains([
        'default', 'NONE', 'NA', '<none>', 'nice-user', 'defaultdepartment', 'defaultdep', '_pbs_project_default',
        '-1', ''
    ], attribute) then attribute
end;

{%- macro first_stated(value) %}
case
    {%- for name in attributes %}
    when {{ name }}_rank = best_rank then {{ value % name }}
    {%- endfor %}
end
{%- endmacro %}

with attributed as (
    select
        spans.* replace (
            stated(coalesce(unix_group, logged_unix_group)) as unix_group,
            {%- for name in ("project", "account", "department", "user_group") %}
            stated({{ name }}) as {{ name }},
            {%- endfor %}
        ),
        {%- if matched %}
        exists (
            from internal
            where internal.cluster = spans.cluster
                {%- for name in matched %}
                and (internal.{{ name }} is null or internal.{{ name }} = spans.{{ name }})
                {%- endfor %}
        ) as is_internal
        {%- else %}
        false as is_internal
        {%- endif %}
    from spans
    left join unix_groups
        on spans.cluster = unix_groups.cluster and spans.user_name = unix_groups.user_name
        and spans.evidence = unix_groups.evidence
),

-- `group_by` ranks the attributes that count for each cluster and format.
ranked as (
    select
        *,
        least({% for name in attributes %} case when {{ "stated(user_name)" if name == "user_name" else name }} is not null then {{ name }}_rank end, {% endfor %} null) as best_rank
    from attributed
    inner join group_by using (cluster, format)
),

spelled as (
    select
        *,
        case when member_of is not null then 'users.csv' else {{ first_stated("'%s'") }} end as named_by,
        coalesce(member_of, {{ first_stated("%s") }}, 'unassigned') as spelling
    from ranked
    left join memberships using (cluster, user_name)
)

select
    *,
    case when is_internal then '{{ INTERNAL }}' else coalesce(alias_of, spelling) end as group_name,
    case
        when is_internal then 'internal'
        when alias_of is not null then concat_ws(' ', named_by, spelling || ', by [aliases]')
        else named_by
    end as group_source
from spelled
left join aliases using (spelling)
