select * rename (is_provisional as was_provisional, is_partial as was_partial), (month || '-01')::date as day from user_hours
