-- The rows of `marked`, as people see them.
select columns(getvariable('declared_columns')) from marked order by day, group_name, user_name, cluster, name, balance
