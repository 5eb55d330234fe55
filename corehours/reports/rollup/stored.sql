-- One row per month and breakdown of `figures`, in the columns and order of the stored report.
select columns(getvariable('declared_columns'))
from (select period as month, unnest(breakdown), * from figures)
order by {{ order }}
