-- One row per `allocated` group, day, cluster, GPU type and top account: its use and cost, from `drawn`.
select
    month,
    group_name,
    drawn.cluster,
    gpu_type,
    coalesce(lineage[2], drawn.account) as top_account,
    day,
    {% for each in MEASURES %} exact_sum({{ each.stored_as }} * kept) / {{ each.stored_per_unit }} as {{ each.name }},
    {% endfor %}
    {% for each in PRICED_MEASURES %} exact_sum(cost_of_{{ each.name }} * kept) as cost_of_{{ each.name }},
    {% endfor %}
    exact_sum(amount * kept) as money,
    exact_sum(amount) as charged
from drawn
left join accounts
    on drawn.cluster = accounts.cluster and drawn.account = accounts.account
    and placed_at >= accounts_from and placed_at < accounts_to
where month in (select month from allocated where group_name = '*')
    or (month, group_name) in (select (month, group_name) from allocated)
group by all
order by all
