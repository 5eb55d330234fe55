"""Owners that one file gives several figures for one time. Any of them may be right, or their sum."""

from corehours.engine.inputs import Months, given
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.storage.models import SQL, in_the_pass
from corehours.site.directory import SiteDirectory
from corehours.tables import CLUSTER, MONTH, TEXT, integers

REPEATED_READINGS = in_the_pass(
    "repeated_readings",
    "cache",
    "a segment whose several figures for one owner and time stand for a day of a month",
    (MONTH, CLUSTER, *integers(source_segment="Its number.")),
    sql=(*SQL, "ledger/storage/repeated_readings"),
)
UNACKNOWLEDGED = """
    select distinct month, cluster from repeated_readings
    semi join (from problems where code = 'owner_repeated' and not is_acknowledged) using (source_segment)
    order by all
"""


@given(REPEATED_READINGS.name, PROBLEMS.name, month=TEXT, cluster=TEXT)
def repeated(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    return [(row["month"], row["cluster"]) for row in site.store.fetch(UNACKNOWLEDGED, REPEATED_READINGS, PROBLEMS)]
