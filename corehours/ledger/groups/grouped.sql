-- One row per `ungrouped` span and membership of its user, with its group.
-- That is `(internal)`, else from `users.csv`, else from the span's attributes, and then goes by its alias.
-- A user who changes group gives a span one row for each membership, which holds from `member_from` to `member_to`.

create macro stated(attribute) as case
    when attribute not in (
        'default', 'NONE', 'NA', '<none>', 'nice-user', 'defaultdepartment', 'defaultdep', '_pbs_project_default', '-1', ''
    ) then attribute
end;

create table settings as
from group_by
left join (select month, cluster, list(internal) as internal_rules from internal group by all) using (month, cluster);

with attributed as (
    select
        * replace (stated(project) as project, stated(account) as account),
        coalesce(list_bool_or([
            {% for name in matched %} (rule.{{ name }} is null or rule.{{ name }} = ungrouped.{{ name }}) and
            {% endfor %} (rule.gpu_type is null or rule.gpu_type in list_append(split(ungrouped.gpu_type, '+'), ungrouped.gpu_type))
            for rule in internal_rules
        ]), false) as is_internal
    from ungrouped
    inner join settings using (month, cluster, format)
),

-- `group_by` ranks the attributes that count for each cluster and format. No record makes itself `(internal)`.
ranked as (
    select
        *,
        least(
            {% for name in attributes %} case when {{ name }}_rank is not null and stated({{ name }}) <> '{{ INTERNAL }}' then {{ name }}_rank end,
            {% endfor %}
        ) as best_rank
    from attributed
),

spelled as (
    select
        *,
        case
            when member_of is not null then 'users.csv'
            {% for name in attributes %} when {{ name }}_rank = best_rank then '{{ name }}'
            {% endfor %} when else_member_of is not null then 'users.csv'
        end as named_by,
        case
            when member_of is not null then member_of
            {% for name in attributes %} when {{ name }}_rank = best_rank then {{ name }}
            {% endfor %} else coalesce(else_member_of, 'unassigned')
        end as spelling
    from ranked
    left join memberships using (month, cluster, user_name)
)

select
    * exclude (internal_rules),
    case when is_internal then '{{ INTERNAL }}' else coalesce(alias_of, spelling) end as group_name,
    case
        when is_internal then 'internal'
        when alias_of is not null then concat_ws(' ', named_by, spelling || ', by [aliases]')
        else named_by
    end as group_source
from spelled
left join aliases using (spelling)
