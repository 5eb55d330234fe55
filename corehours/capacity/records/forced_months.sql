-- One row per month in which a reservation in `result` may have been made to start in the past.
select calendar_month as reached, 0 as digest
from calendar
semi join result on contains(flags, 'FORCE_START') and starts_at < calendar_to and ends_at > calendar_from
