-- Each row of `waited`, placed at the start of its day for the roll-up. It is loaded, since demand.sql reads it twice.
create table daily_waits as from waited;

select daily_waits.*, day_from as placed_at from daily_waits inner join days using (month, day)
