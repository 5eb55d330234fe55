select daily_waits.*, day_from as placed_at from daily_waits inner join days using (month, day)
