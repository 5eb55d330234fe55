select * exclude (rounded_with, is_unpriced), true as is_provisional
from owed
order by group_name, kind desc, for_month, cluster, amount, note
