from billed
