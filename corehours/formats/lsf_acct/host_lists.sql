-- The hosts of each exclusive job (`bsub -x`) in `records`, for formats/host_sizes.sql.
create macro is_exclusive(options) as options & 64 > 0;

select cluster, host_names as hosts, started_at from records where is_exclusive(options)
