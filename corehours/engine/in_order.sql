-- The declared columns of `{{ rows }}`, in an order that makes equal rows an equal file.
select columns(getvariable('declared_columns')) from {{ rows }} order by {{ order }}
