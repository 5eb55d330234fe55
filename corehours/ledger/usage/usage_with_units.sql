select columns(getvariable('declared_columns')) from rated
