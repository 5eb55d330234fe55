-- One row per piece of `to_rate`, with the columns that prices depend on. It is loaded once for the whole pass.
create table loaded_usage as
select
    month, cluster, group_name, user_name, refunded_job, started_at, ended_at, node_share, source_segment, source_line,
    {% for each in DIMENSIONS %} {{ each.name }}, {% endfor %}
    {% for each in ALL_MEASURES %} {{ each.stored_as }}, {% endfor %}
from to_rate;

from loaded_usage
