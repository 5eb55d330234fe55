"""Owners that one file gives several figures for one time. They may be parts that should have been added up."""

from corehours.ledger.storage.models import SQL, in_the_pass
from corehours.tables import CLUSTER, MONTH, integers

REPEATED_READINGS = in_the_pass(
    "repeated_readings",
    "cache",
    "a segment whose several figures for one owner and time stand for a day of a month",
    (MONTH, CLUSTER, *integers(source_segment="Its number.")),
    sql=(*SQL, "ledger/storage/repeated_readings"),
)
