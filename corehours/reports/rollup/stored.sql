-- One row per month and breakdown of `marked`, in the columns and order of the stored report.
-- They are few, and go into a table since DuckDB binds a query twice if it streams the rows.
create table report as
select columns(getvariable('declared_columns'))
from (select period as month, unnest(breakdown), * from marked)
order by {{ order }};

from report
