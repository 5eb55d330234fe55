-- The rows of `marked`, without the flags that their marks come from.
select columns(getvariable('declared_columns')) from marked order by {{ order }}
