-- The hosts of each span in `spans`, for formats/host_sizes.sql.
select cluster, hosts, held_from as started_at from spans
