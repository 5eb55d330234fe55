-- The rows of `ledger` whose group `moves` within their month. The next script reads this as `usage`.
from ledger semi join moves using (month, group_name)
