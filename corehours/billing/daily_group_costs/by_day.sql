-- One row per `allocated` group, day, user, cluster, GPU type and top account: its use in `drawn`, in whole numbers.
select
    month,
    day,
    group_name,
    drawn.cluster,
    gpu_type,
    coalesce(lineage[2], drawn.account) as top_account,
    user_name,
    {% for name in keys %} {{ name }}, {% endfor %}
    {% for each in ALL_MEASURES %} in_microseconds(exact_sum({{ each.stored_as }}) * (3600 / {{ each.stored_per_unit }})) as {{ each.name }},
    {% endfor %}
from drawn
left join accounts
    on drawn.cluster = accounts.cluster and drawn.account = accounts.account
    and placed_at >= accounts_from and placed_at < accounts_to
where month in (select month from allocated where group_name = '*')
    or (month, group_name) in (select (month, group_name) from allocated)
group by all
