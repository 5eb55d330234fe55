select cluster, month, code, count(*) as count, bool_and(is_acknowledged) as is_acknowledged
from problems
group by all
order by all
