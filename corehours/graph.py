"""Every step, in the order in which data flows. Dagster's assets, their lineage and their order come from this list."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from corehours.archive.catalog import open_catalog
from corehours.archive.ingest import ingest
from corehours.archive.sources import formats_of
from corehours.billing.allocation_credits.draws import DRAWN_FROM, DRAWS, update_draws
from corehours.billing.allocation_credits.models import ALLOCATION_USE, DAILY_DRAWS
from corehours.billing.budgets.models import BUDGET_HISTORY, BUDGETS
from corehours.billing.charges.models import BILLING, ISSUED
from corehours.billing.daily_group_costs.models import DAILY_GROUP_COSTS
from corehours.billing.owner_shares.models import OWNER_SHARES
from corehours.billing.prices.models import PRICED, SHARED_NODES
from corehours.capacity.models import AVAILABILITY, CAPACITY_SPANS, RESERVED_IDLE, SIZE_CHECKS
from corehours.capacity.records.models import ACCOUNTS, CAPACITY_PERIODS, EVENTS, NODE_SIZES, NODE_STATES, RESERVATIONS
from corehours.coverage.feeds import FEEDS
from corehours.coverage.file_systems import READINGS
from corehours.coverage.models import COVERAGE, update_feeds
from corehours.engine import runner
from corehours.engine.files import digest_of_file, fingerprint, read_footer
from corehours.engine.models import Model, Pass
from corehours.engine.plans import plan
from corehours.engine.workers import Workers
from corehours.formats import registry
from corehours.ledger.daily_usage.models import DAILY_USAGE, DAY_CUTS
from corehours.ledger.groups.models import CHARGED_IDLE, GROUPED_KINDS
from corehours.ledger.groups.recorded_names import RECORDED_NAMES
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.qstat_job_matches.models import QSTAT_JOB_MATCHES
from corehours.ledger.source_overlaps.models import SOURCE_OVERLAPS
from corehours.ledger.storage.absences import ABSENCES, OWNER_DAYS
from corehours.ledger.storage.cut_readings import CUT_READINGS
from corehours.ledger.storage.models import STORAGE_USAGE
from corehours.ledger.storage.repeated_readings import REPEATED_READINGS
from corehours.ledger.storage.shared_readings import SHARED_READINGS
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.ledger.usage.models import DISPLACED_HOURS, USAGE
from corehours.ledger.waits.models import DAILY_WAITS, IDLE_WHILE_WAITING
from corehours.ledger.waits.vanished_jobs import VANISHED_JOBS
from corehours.pages import writing as page
from corehours.parsed.batches import is_parsed, update_parsed
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.reports.groups.models import GROUPS
from corehours.reports.models import LIFETIME_HOURS, REPORTS, SPLITS
from corehours.reports.storage.models import STORAGE, STORAGE_MONTHS
from corehours.reports.utilization.models import DAILY_UTILIZATION
from corehours.runs.feed_stats.stats import FEED_STATS_INPUTS
from corehours.runs.models import runs_pass
from corehours.runs.runaways import RUNAWAYS
from corehours.site.directory import SiteDirectory
from corehours.tables import Table

MODELS: dict[str, tuple[Model | Pass, ...]] = {
    "ledger": (
        *(NODE_STATES, NODE_SIZES),
        *map(runs_pass, registry.OF_USAGE),
        *(COVERAGE, RUNAWAYS, CUT_READINGS, PROBLEMS),
        *(ACCOUNTS, RESERVATIONS, EVENTS, CAPACITY_PERIODS),
        *(CAPACITY_SPANS, SIZE_CHECKS, AVAILABILITY, RESERVED_IDLE),
        *(QSTAT_JOB_MATCHES, RECORDED_NAMES, GROUPED_KINDS, CHARGED_IDLE, DAY_CUTS, SHARED_RUNS),
        (JOBS, USAGE, DAILY_USAGE, LEDGER_TOTALS),  # the ledger pass
        *(VANISHED_JOBS, DAILY_WAITS, DISPLACED_HOURS, SOURCE_OVERLAPS, CLUSTER_MONTHS),
        (STORAGE_USAGE, OWNER_DAYS, SHARED_READINGS, REPEATED_READINGS),
        ABSENCES,
    ),
    "reports": (
        *(IDLE_WHILE_WAITING, STORAGE_MONTHS),
        *(*REPORTS, SPLITS, DAILY_UTILIZATION, GROUPS),
    ),
    "billing": (
        (SHARED_NODES, DAILY_GROUP_COSTS, PRICED),  # the prices pass
        (ALLOCATION_USE, DAILY_DRAWS),
        *(BUDGET_HISTORY, BUDGETS, *ISSUED, *BILLING, OWNER_SHARES),
    ),
}
# These are assets as soon as the site has the format, before any of it is parsed.
OF_ONE_FORMAT = {LIFETIME_HOURS.name: "htcondor_userprio", STORAGE_USAGE.name: READINGS, STORAGE.name: READINGS}
STAGES = ("raw", "parsed", *MODELS, "page")

Wanted = Mapping[str, Collection[str]]  # steps by name, each with the months to build even if they are current


@dataclass(frozen=True, eq=False)
class Step:
    """Brings one table, or the archive or the page, up to date with what is stored upstream."""

    name: str
    stage: str
    description: str
    reads: Collection[str]
    update: Callable[[SiteDirectory, Workers, Wanted], object]  # also builds the others of its pass that are wanted
    version: Callable[[SiteDirectory], str]  # changes whenever it builds something else
    path: Callable[[SiteDirectory], Path]  # of the table's folder, the archive or the page
    table: Table | None = None
    built_with: Collection[str] = ()  # the steps of its pass
    is_whole: Callable[[SiteDirectory], bool] = lambda site: True  # no file is missing, though some may be stale

    @property
    def is_monthly(self) -> bool:
        return bool(self.table and self.table.is_monthly)


def _version(table: Table, site: SiteDirectory) -> str:
    return fingerprint([footer.content for footer in site.store.footers(table).values()])


def _archive_version(site: SiteDirectory) -> str:
    with open_catalog(site.archive) as catalog:
        return catalog.fingerprint()


RAW = Step(
    "raw_extracts",
    "raw",
    "Every byte read from the site's extracts, archived once, whatever becomes of the files.",
    reads=(),
    update=lambda site, workers, wanted: ingest(site, workers.progress),
    version=_archive_version,
    path=lambda site: site.archive,
)


def _parsed(format_name: str) -> Step:
    extract_format = registry.load(format_name)
    return Step(
        format_name,
        "parsed",
        f"One row for {extract_format.row}.",
        reads=(RAW.name,),
        update=lambda site, workers, wanted: update_parsed(extract_format, site, workers),
        version=partial(_version, extract_format.table),
        path=lambda site: site.store.folder(extract_format.table),
        table=extract_format.table,
        is_whole=partial(is_parsed, extract_format),
    )


def _update(models: Pass, site: SiteDirectory, workers: Workers, wanted: Wanted) -> None:
    runner.update(tuple(model for model in models if model.name in wanted), site, workers, wanted)


def _modelled(stage: str, model: Model, its_pass: Pass) -> Step:
    return Step(
        model.name,
        stage,
        f"One row for {model.row}.",
        reads=model.upstream,
        update=partial(_update, its_pass),
        version=partial(_version, model),
        path=lambda site: site.store.folder(model),
        table=model,
        built_with=[each.name for each in its_pass],
        is_whole=lambda site: all(read_footer(site.store.path(model, build.name)) for build in plan(model, site)),
    )


def _worked_out(stage: str, table: Table, reads: Collection[str], update: Callable[[SiteDirectory], None]) -> Step:
    """A cache that Python builds, from a few rows."""
    return Step(
        table.name,
        stage,
        f"One row for {table.row}.",
        reads=reads,
        update=lambda site, workers, wanted: update(site),
        version=partial(_version, table),
        path=lambda site: site.store.folder(table),
        table=table,
    )


JUDGING_COVERAGE = _worked_out("ledger", FEEDS, FEED_STATS_INPUTS, update_feeds)
DRAWING = _worked_out("billing", DRAWS, [each.name for each in DRAWN_FROM], update_draws)

PAGE = Step(
    "report_page",
    "page",
    "`reports/index.html`: one self-contained page for people who will not open Dagster.",
    reads=[table.name for table in page.READS],
    update=lambda site, workers, wanted: page.update_page(site),
    version=lambda site: digest_of_file(site.page),
    path=lambda site: site.page,
)

STEPS = [RAW, *map(_parsed, registry.NAMES)]
for stage, entries in MODELS.items():
    for models in (each if isinstance(each, tuple) else (each,) for each in entries):
        STEPS += [_modelled(stage, model, models) for model in models]
STEPS.insert([step.table for step in STEPS].index(COVERAGE), JUDGING_COVERAGE)
STEPS.insert([step.table for step in STEPS].index(ALLOCATION_USE), DRAWING)
STEPS.append(PAGE)
BY_NAME = {step.name: step for step in STEPS}


@cache
def upstream(name: str) -> frozenset[str]:
    return frozenset().union(*({each, *upstream(each)} for each in BY_NAME[name].reads))


def public_steps(site: SiteDirectory) -> list[Step]:
    """The steps that Dagster shows as assets: no caches, and nothing that the site has no use for."""
    formats = formats_of(site)

    def is_public(step: Step) -> bool:
        if step.stage == "parsed":
            return step.name in formats
        if step.name in OF_ONE_FORMAT:
            return OF_ONE_FORMAT[step.name] in formats
        if step.table and step.table.is_cache:
            return False
        return not isinstance(step.table, Model) or step.table.is_needed(site)

    return list(filter(is_public, STEPS))
