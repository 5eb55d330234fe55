select columns(getvariable('declared_columns'))
from (select period as month, unnest(heading), * from figures)
order by {{ order }}
