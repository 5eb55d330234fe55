"""What was installed, down and reserved, with the records that say so."""

from corehours.capacity.models import CAPACITY_SPANS
from corehours.engine import database as db
from corehours.output.explain import records_at
from corehours.output.frame import Frame
from corehours.output.selection import Filter
from corehours.site.directory import SiteDirectory

EXPLAINED = """
    cluster, kind, node, reason, started_at, ended_at, cores, gpus, typed_gpus,
    cores * seconds_between(started_at, ended_at) / 3600 as core_hours, is_estimate, source_file, source_line
"""


def explain_capacity(site: SiteDirectory, wanted: Filter) -> Frame:
    """The rows of `capacity_spans` that the filter leaves, each with the line that it was read from."""
    where, parameters = wanted.conditions(CAPACITY_SPANS)
    with db.opened({"spans": site.store.files(CAPACITY_SPANS, wanted.first, wanted.last)}, site.zone) as database:
        order = "cluster, kind <> 'installed', started_at, node"
        query = f"select {EXPLAINED}, source_segment from spans where {where} order by {order}"
        rows = db.fetch(database, query, **parameters)
        names = [column[0] for column in database.description or ()][:-1]
    places = [(row.pop("source_segment"), row["source_line"]) for row in rows]
    records = records_at(site.archive, [place for place in places if all(place)])
    lines = [records[place].decode(errors="replace") if place in records else None for place in places]
    shown = [(*row.values(), line) for row, line in zip(rows, lines, strict=True)]
    return Frame("capacity", [*names, "record"], shown, main=("kind", "node", "reason", "started_at", "core_hours"))
