-- The rows of `marked`, in the columns and order of `splits`.
select columns(getvariable('declared_columns')) from marked order by month, cluster, group_name, dimension, value
