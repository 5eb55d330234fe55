-- One row per piece of `rated`, which has service units, in the columns of `usage`.
select columns(getvariable('declared_columns')) from rated
