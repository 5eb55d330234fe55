"""Gathers the names in the records, before any sheet or setting has had its say."""

from dataclasses import replace

from corehours.capacity.records.models import ACCOUNTS
from corehours.coverage.file_systems import READINGS
from corehours.engine.files import listing
from corehours.engine.inputs import Months, Part, Parts, given
from corehours.engine.models import Model
from corehours.engine.sql import script
from corehours.engine.store import WHOLE
from corehours.ledger.groups.grouping import GROUPED, aliases, group_by, internal, memberships
from corehours.parsed.inputs import all_records
from corehours.runs.inputs import REACHING_KINDS
from corehours.runs.kinds.table import KINDS_OF
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.organisation import membership_rows
from corehours.site.recorded_names import NAMES
from corehours.site.spelling import folded
from corehours.tables import TEXT


def _names_something(site: SiteDirectory) -> bool:
    has_sheets = any(listing(site.root, name) for name in CONFIGURATION if name.endswith(".csv"))
    clusters = site.config.clusters.values()
    return bool(
        has_sheets
        or site.config.aliases
        or any(each.internal or each.rates or each.units or each.power for each in clusters)
    )


def _all_kinds(site: SiteDirectory, months: Months) -> Parts:
    return {WHOLE: [Part(path) for table in KINDS_OF.values() for path in site.store.files(table).paths]}


@given(folded_name=TEXT)
def always_listed(site: SiteDirectory, months: Months) -> list[tuple[str]]:
    """The users whose group always comes from users.csv. How their records spell a group does not matter."""
    rows = membership_rows(site.root / "users.csv")
    always = (row for row in rows if not (row.text("from") or row.text("cluster") or row.text("applies_to")))
    return sorted({(folded(row.required("user_name")),) for row in always})


WITHOUT_SETTINGS = [
    replace(each, rows=lambda site, months: (), upstream=()) for each in (memberships, internal, aliases)
]

RECORDED_NAMES = Model(
    *(NAMES.name, NAMES.folder, NAMES.row, NAMES.columns),
    is_needed=_names_something,
    reads=(
        *(replace(REACHING_KINDS, choose=_all_kinds), all_records(READINGS)),
        ACCOUNTS,
        *(always_listed, group_by, *WITHOUT_SETTINGS),
    ),
    sql=(script("ledger/groups/all_kinds", "ungrouped"), GROUPED, "ledger/groups/recorded_names"),
)
