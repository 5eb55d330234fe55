-- A job log's records, each with the month of its dedupe time.
from parsed inner join months on lies_in(coalesce({{ dedupe_time | join(", ") }}), month_from, month_to)
