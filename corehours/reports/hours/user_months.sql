-- Each row of `user_hours`, placed on the first day of its month for the roll-up.
select * rename (is_provisional as was_provisional, is_partial as was_partial), (month || '-01')::date as day from user_hours
