-- The rows of `by_user`, as people see them.
select columns(getvariable('declared_columns')) from by_user order by day, group_name, user_name, cluster, name, balance
