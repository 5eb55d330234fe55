select month, month as reached, sum(hash(*columns(*))) as digest from result group by month
