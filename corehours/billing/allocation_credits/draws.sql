-- One row per allocation and day's use that draws on it, as `draw_rows` gives it.
from draw_rows
