-- One row per charge of a closed month, from `billed`, as it was issued.
from billed
