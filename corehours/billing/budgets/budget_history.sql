-- One row per budget and day, as `burn_down_rows` gives it.
from burn_down_rows
