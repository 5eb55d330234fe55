-- The rows of `dated_groups`, with each one's cells as a map.
select group_name, valid_from, valid_to, map(headings, cells) as cells from dated_groups order by group_name, valid_from
