-- One row per allocation and use that draws on it, as `draw_rows` gives it.
from draw_rows
