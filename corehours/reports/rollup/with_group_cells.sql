-- Each row of the roll-up's source, with its group's cells of groups.csv at that time, from `group_cells`.
create macro cell_of(group_name, cell) as coalesce(cell, if(group_name = '{{ INTERNAL }}', group_name, '(not in groups.csv)'));

select {{ rows }}.*, cells, groups_from, groups_to
from {{ rows }}
left join group_cells on {{ rows }}.group_name = group_cells.group_name and placed_at >= groups_from and placed_at < groups_to
