-- One row per cluster and day that records of waits cover.
-- Waits are known by the day, so a day that the records cover in part counts whole, up to their end.
select distinct period, month, day, day_from, day_to, cluster, seconds_between(day_from, least(day_to, records_end)) as seconds
from covered
inner join days using (month)
where covered_from < day_to and covered_to > day_from
