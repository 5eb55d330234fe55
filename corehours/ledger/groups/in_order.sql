-- The rows of `grouped`, in an order that makes equal rows an equal file.
select columns(getvariable('declared_columns')) from grouped order by month, span_kind, member_from
