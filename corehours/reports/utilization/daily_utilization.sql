select columns(getvariable('declared_columns'))
from (select left(period, 7) as month, breakdown.cluster, * from figures)
order by period, cluster
