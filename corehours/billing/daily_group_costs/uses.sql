-- One row per day and stream of `daily_group_costs`, with all its users together.
create or replace table uses as
select month, day, group_name, cluster, gpu_type, top_account, {% for name in names %} coalesce(sum({{ name }}), 0)::hugeint as {{ name }}, {% endfor %}
from daily_group_costs
group by all
