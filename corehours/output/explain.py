"""The jobs or intervals behind a figure, all about one job, and their original records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import open_catalog
from corehours.archive.packs import read_segment
from corehours.billing.covered_use.models import COVERED_USE
from corehours.billing.prices.models import BILLED_USAGE, billing_rate_cards, refunds
from corehours.billing.prices.pieces import PIECES, months_of_pieces
from corehours.engine import database as db
from corehours.engine import plans
from corehours.engine.models import Recipe
from corehours.engine.sql import script
from corehours.errors import UsageError
from corehours.formats import registry
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.rate_cards.rating import rating
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.measures import DIMENSIONS, MEASURES, STORAGE_MEASURES
from corehours.output.frame import Frame, frame_of, summed_columns
from corehours.output.selection import Filter
from corehours.site.directory import SiteDirectory

FIGURES = ", ".join(f"{each.stored_as} / {each.stored_per_unit} as {each.name}" for each in MEASURES)
SHOWN = f"""
    month, cluster, group_name, user_name, job_id, {", ".join(each.name for each in DIMENSIONS)}, started_at, ended_at,
    cores, {FIGURES}, amount, evidence, is_estimate, group_source, source_id, source_file, source_line
"""
OF_STORAGE = ", ".join(["read_at", "used_bytes", "quota_bytes", *(each.name for each in STORAGE_MEASURES)])
MAIN = ("user_name", "job_id", "state", "started_at", "core_hours", "tib_months", "amount")
PLACE = ("source_segment", "source_line")

Place = tuple[int, int]


class Run(NamedTuple):
    facts: db.Row  # those that are known
    tables: list[Frame]
    records: list[bytes]


def explain(site: SiteDirectory, wanted: Filter, after_segment: int = 0) -> Frame:
    shown = SHOWN.replace("amount", f"{OF_STORAGE}, amount") if site.store.months(STORAGE_USAGE) else SHOWN
    frame = frame_of(_pieces(site, wanted, after_segment, shown), "explain")
    covers = _credits(site, [(wanted.first, wanted.group_name)])
    return replace(frame, summed=summed_columns(frame.names), main=MAIN, note="\n".join(text for _, text in covers))


def _credits(site: SiteDirectory, bills: Iterable[tuple[str | None, str | None]]) -> list[tuple[str, str]]:
    """A sentence for each allocation or allowance that comes off these months' charges to these groups.

    It goes by the month, so no job has a part of its own.
    """
    found = []
    for month, group in dict.fromkeys(bills):
        with db.opened({COVERED_USE.name: site.store.month_file(COVERED_USE, month or "")}) as database:
            for row in db.fetch(database, "from covered_use where group_name = $name and amount < 0", name=group):
                text = "{name} covers {covered:,.2f} of the {used:,.2f} ({unit}) that {group_name} used: {amount:,.2f}"
                found.append((row["month"], text.format(**row)))
    return found


def by_shown_id(site: SiteDirectory, wanted: Filter) -> Filter:
    """The filter, with a Slurm array task's own number replaced by the id that `jobs` shows for the task."""
    if not (wanted.job_id or "").isdigit() or _runs(site, wanted):
        return wanted
    with db.opened({"records": site.store.files(registry.load("slurm_sacct").table)}) as database:
        query = "select distinct job_id from records where job_id_raw = $raw and not is_step and job_id is not null"
        named = [replace(wanted, job_id=row["job_id"]) for row in db.fetch(database, query, raw=wanted.job_id)]
    if len(found := [each for each in named if _runs(site, each)]) > 1:
        raise UsageError(f"that number was used by {', '.join(sorted(str(each.job_id) for each in found))}; name one")
    return found[0] if found else wanted


def original_records(site: SiteDirectory, wanted: Filter, after_segment: int = 0) -> Iterable[bytes]:
    """The archived records behind the chosen usage, each once, those with the most core-hours first."""
    with _pieces(site, wanted, after_segment, ", ".join(PLACE)) as database:
        places = database.fetchall()
    return records_at(site.archive, places + [_place(run) for run in _runs(site, wanted)]).values()


def runs_of_job(site: SiteDirectory, wanted: Filter) -> Iterator[Run]:
    """Each run of the chosen job, with its facts, its usage by month and its original records.

    A job that only snapshots show has no run, and is told by its pieces alone.
    """
    columns = f"month, group_name, group_source, gpu_type, is_estimate, {FIGURES}, amount, priced_by"
    with _explained(site, wanted, 0) as database:
        query = f"select {columns}, cluster, job_id, {', '.join(PLACE)} from explained order by started_at, gpu_type"
        pieces = db.fetch(database, query)
    runs = _runs(site, wanted)
    if not runs and not pieces:
        raise UsageError(f"there is no job {wanted.job_id}" + (f" on {wanted.cluster}" if wanted.cluster else ""))
    records = records_at(site.archive, map(_place, (*runs, *pieces)))
    for run in runs:
        own = [each for each in pieces if (_place(each), each["job_id"]) == (_place(run), run["job_id"])]
        pieces = [each for each in pieces if each not in own]
        facts = {name: value for name, value in run.items() if value is not None}
        facts = {name: value for name, value in facts.items() if name not in ("month", "run_id", "source_segment")}
        yield Run(facts, _by_month(site, own), [records[_place(run)]])
    if pieces:
        facts = {"cluster": pieces[0]["cluster"], "job_id": pieces[0]["job_id"], "evidence": "snapshots"}
        yield Run(facts, _by_month(site, pieces), [records[place] for place in dict.fromkeys(map(_place, pieces))])


def _by_month(site: SiteDirectory, pieces: list[db.Row]) -> list[Frame]:
    names = [name for name in pieces[0] if name not in ("cluster", "job_id", "priced_by", *PLACE)] if pieces else []
    rows = [[piece[name] for name in names] for piece in pieces]
    prices = list(dict.fromkeys((piece["month"], entry) for piece in pieces for entry in piece["priced_by"] or ()))
    prices += _credits(site, [(piece["month"], piece["group_name"]) for piece in pieces])
    frames = [Frame("", names, rows, summed_columns(names), main=names), Frame("", ["month", "priced_by"], prices)]
    return [frame for frame in frames if frame.rows]


def _runs(site: SiteDirectory, wanted: Filter) -> list[db.Row]:
    if wanted.job_id is None:
        return []
    where, parameters = replace(wanted, first=None, last=None).conditions(JOBS)
    with db.opened(site.store.views(JOBS), site.zone) as database:
        return db.fetch(database, f"from jobs where {where} order by cluster, submitted_at, started_at", **parameters)


def _place(row: db.Row) -> Place:
    return row["source_segment"], row["source_line"]


def records_at(archive: Path, places: Iterable[Place]) -> dict[Place, bytes]:
    records = dict.fromkeys(places, b"")
    by_segment = defaultdict(list)
    for segment_id, line in records:
        by_segment[segment_id].append(line)
    with open_catalog(archive) as catalog:
        segments = [catalog.segment(segment_id) for segment_id in by_segment]
    for segment in segments:
        # Latin-1 maps every byte to a character and back.
        lines = read_segment(archive, segment).decode("latin-1").replace("\r\n", "\n").split("\n")
        for line in by_segment[segment.id]:
            excerpt = registry.load(segment.format).excerpt(lines, line - segment.first_line)
            records[segment.id, line] = "\n".join(excerpt).encode("latin-1")
    return records


def _pieces(site: SiteDirectory, wanted: Filter, after_segment: int, columns: str) -> db.Connection:
    order = "core_seconds desc, started_at, source_segment, source_line"
    return _explained(site, wanted, after_segment).execute(f"select {columns} from explained order by {order}")


def _explained(site: SiteDirectory, wanted: Filter, after_segment: int) -> db.Connection:
    """A database whose view `explained` has the chosen pieces of usage, each with its unrounded amount."""
    chosen = {name: value for name, value in vars(wanted).items() if name not in ("first", "last")}
    recipe = Recipe(
        reads=(replace(PIECES, name="ledger"), refunds, *rating(billing_rate_cards)),
        sql=(script("output/chosen_usage", "usage"), *BILLED_USAGE, "output/explained"),
        variables=chosen | {"after_segment": after_segment},
    )
    return plans.opened(recipe, site, wanted.months_among(months_of_pieces(site)))
