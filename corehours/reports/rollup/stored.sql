select columns(getvariable('declared_columns'))
from (select period as month, unnest(breakdown), * from figures)
order by {{ order }}
