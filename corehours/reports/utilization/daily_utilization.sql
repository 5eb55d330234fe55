-- One row per cluster and day of `figures`, in the columns of `daily_utilization`.
create table report as
select columns(getvariable('declared_columns'))
from (select left(period, 7) as month, breakdown.cluster, * from figures)
order by period, cluster;

from report
