"""Whether a month rests on Slurm exports in which a job's name could pass for a record."""

from collections.abc import Iterator

from corehours.engine import database as db
from corehours.engine import sql
from corehours.formats import registry
from corehours.formats.slurm_sacct.layout import safe_export
from corehours.health.findings import Finding, Health
from corehours.months import bounds, shift
from corehours.parsed.files import parsed_files

SACCT = "slurm_sacct"


def exports_with_free_text(health: Health, month: str) -> Iterator[Finding]:
    """A finding for each cluster with runs in the month that only exports with free text list."""
    start, end = bounds(month, health.site.zone)
    paths = [file.path for file in parsed_files(health.store, SACCT)]
    if not paths:
        return
    with db.opened({"parsed": db.Files(registry.load(SACCT).table, paths)}) as database:
        rows = db.fetch(database, sql.text("health/free_text"), month_from=start, month_to=end)
    command = safe_export(f"{month}-01T00:00:00", f"{shift(month, 1)}-01T00:00:00")
    for row in rows:
        fact = "{cluster}: {runs:,} run(s) are only in exports with text that users choose, such as {file}".format(
            **row
        )
        risk = "A job's name can hold a whole record, which cannot be told from a true one"
        cure = f"If runs remain once you add a safe export, `forget` their files. Make one with: {command}"
        yield Finding(f"{fact}. {risk}. {cure}", (month,), row["cluster"])
