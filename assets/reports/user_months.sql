select * rename (is_provisional as was_provisional), (month || '-01')::date as day from user_hours
