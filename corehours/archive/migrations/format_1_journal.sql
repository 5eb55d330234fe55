-- A month of format 1 had no funds.
from frozen_journal
union all by name
select month, group_name, for_month, sum(amount) as amount
from billed
where month not in (select month from frozen_journal) and amount is not null
group by all
