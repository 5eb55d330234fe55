-- One row per day, group and balance in `by_user`.
select month, day, group_name, balance, exact_sum(drawn) as drawn, exact_sum(if(covers, cost, 0)) as covered_cost
from by_user
group by all
order by day, group_name, balance
