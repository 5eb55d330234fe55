-- Each row of `daily_waits`, placed at the start of its day for the roll-up.
select daily_waits.*, day_from as placed_at from daily_waits inner join days using (month, day)
