-- Each row of `daily_usage` that has use, other than the centre's own.
from daily_usage where group_name <> '{{ INTERNAL }}' and pieces > 0
