-- One row per `parsed` record of a job log whose dedupe time lies in one of `months`, with that month.
from parsed inner join months on lies_in(coalesce({{ dedupe_time | join(", ") }}), month_from, month_to)
