-- The rows of a closed month, as they were issued.
select columns(getvariable('declared_columns')) from {{ rows }}
