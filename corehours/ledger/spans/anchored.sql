-- A job log's records, each with the month of its anchor.
from parsed inner join months on lies_in(coalesce({{ anchor | join(", ") }}), month_from, month_to)
