-- One row per cluster and month, as `states` gives it.
from states order by all
