-- One row per `parsed` record of a job log whose dedupe time lies in one of `months`, with that month.
-- The format's own SQL reads this as `records`.
from parsed inner join months on lies_in(coalesce({{ dedupe_time | join(", ") }}), month_from, month_to)
