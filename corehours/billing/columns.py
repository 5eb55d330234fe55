"""Columns that the tables of billing have in common."""

from corehours.reports.columns import IS_PROVISIONAL
from corehours.runs.columns import GROUP
from corehours.tables import CLUSTER, MONEY, MONTH, Column, numbers, texts

AMOUNT = Column(
    "amount", MONEY, "In the site's currency, rounded once. Negative for a credit; null if there is no rate."
)
BILLED_IN = MONTH.meaning("The month it is billed in.")
KIND, FOR_MONTH, FOR_KIND = texts(
    kind="`usage`, `adjustment`, `credit`, `allowance` or `extra`.",
    for_month="The month the hours were used in.",
    for_kind="What an adjustment adjusts; otherwise `kind`.",
)
WHOSE = (BILLED_IN, CLUSTER.meaning("The cluster, for usage and refunds."), GROUP, KIND, FOR_MONTH)
ITEM = (
    *texts(measure="What was priced, by its name in reports.", description="What the line is for."),
    *numbers(quantity="How much.", unit_price="The price of one.", factor="The product of the factors that apply."),
)
IS_OPEN = IS_PROVISIONAL.meaning("The month is not closed, so the row may change.")
