-- The rows of `by_day`, for a month whose costs nothing needs.
from by_day order by all
