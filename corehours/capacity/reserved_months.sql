-- One row per month in which `result` has a reservation, so that only those months' jobs are searched for its use.
select month, month as reached, count(*) as digest from result where kind = 'reserved' group by month
