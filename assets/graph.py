"""Every step, in the order in which data flows. Dagster's assets, their lineage and their order come from this list."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial

from assets.archive.catalog import open_catalog
from assets.archive.ingest import ingest
from assets.archive.sources import formats_of
from assets.billing.budgets import BUDGET_HISTORY, BUDGETS
from assets.billing.charges import BILLING
from assets.billing.daily_use import DAILY_USE
from assets.billing.owners import OWNER_SHARES
from assets.billing.priced import PRICED, SHARED_NODES
from assets.engine import runner
from assets.engine.files import digest_of_file, fingerprint, read_footer
from assets.engine.models import Model
from assets.engine.plans import plan
from assets.engine.workers import Workers
from assets.formats import registry
from assets.ledger.capacity.models import AVAILABILITY, CAPACITY_SPANS, RESERVED_IDLE, SIZE_CHECKS
from assets.ledger.capacity.records import ACCOUNTS, CAPACITY_REACH, EVENTS, NODE_SIZES, NODE_STATES, RESERVATIONS
from assets.ledger.contests import CONTESTS
from assets.ledger.coverage.models import COVERAGE
from assets.ledger.daily import DAILY_USAGE, DAY_CUTS
from assets.ledger.feed_facts import FEED_DAYS, FEED_MONTHS
from assets.ledger.jobs import JOBS
from assets.ledger.lapses import LAPSED_WAITS
from assets.ledger.links import LINKS
from assets.ledger.problems import PROBLEMS
from assets.ledger.runaways import RUNAWAYS
from assets.ledger.spans.models import spans_model
from assets.ledger.totals import LEDGER_TOTALS, SHARED_RUNS
from assets.ledger.usage import DISPLACED_HOURS, USAGE
from assets.ledger.waiting import DAILY_WAITS, IDLE_WHILE_WAITING
from assets.page import writing as page
from assets.parsed.batches import is_parsed, update_parsed
from assets.reports.clusters import CLUSTER_MONTHS
from assets.reports.models import LIFETIME_HOURS, REPORTS, SPLITS
from assets.reports.utilization import DAILY_UTILIZATION
from assets.site.directory import SiteDirectory
from assets.tables import Table

MODELS = {
    "ledger": (
        *map(spans_model, registry.OF_USAGE),
        *(FEED_DAYS, FEED_MONTHS, COVERAGE, RUNAWAYS, PROBLEMS, JOBS),
        *(NODE_STATES, NODE_SIZES, ACCOUNTS, RESERVATIONS, EVENTS, CAPACITY_REACH),
        *(CAPACITY_SPANS, SIZE_CHECKS, AVAILABILITY, RESERVED_IDLE),
        *(LINKS, USAGE, DISPLACED_HOURS, CONTESTS, LEDGER_TOTALS, SHARED_RUNS, DAY_CUTS, DAILY_USAGE),
        *(LAPSED_WAITS, DAILY_WAITS, IDLE_WHILE_WAITING),
    ),
    "reports": (CLUSTER_MONTHS, *REPORTS, SPLITS, DAILY_UTILIZATION),
    "billing": (PRICED, SHARED_NODES, DAILY_USE, *BILLING, BUDGET_HISTORY, BUDGETS, OWNER_SHARES),
}
STAGES = ("raw", "parsed", *MODELS, "page")


@dataclass(frozen=True, eq=False)
class Step:
    """Brings one table, or the archive or the page, up to date with what is stored upstream."""

    name: str
    stage: str
    description: str
    reads: Collection[str]
    update: Callable[[SiteDirectory, Workers, Collection[str]], object]  # builds the given months even if current
    version: Callable[[SiteDirectory], str]  # changes whenever it builds something else
    table: Table | None = None
    is_whole: Callable[[SiteDirectory], bool] = lambda site: True  # no file is missing, though some may be stale

    @property
    def is_monthly(self) -> bool:
        return bool(self.table and self.table.is_monthly)


def _version(table: Table, site: SiteDirectory) -> str:
    return fingerprint([footer.fingerprint for footer in site.store.footers(table).values()])


def _archive_version(site: SiteDirectory) -> str:
    with open_catalog(site.archive) as catalog:
        return catalog.fingerprint()


RAW = Step(
    "raw_extracts",
    "raw",
    "Every byte read from the site's extracts, archived once, whatever becomes of the files.",
    reads=(),
    update=lambda site, workers, force: ingest(site, workers.progress),
    version=_archive_version,
)


def _parsed(format_name: str) -> Step:
    extract_format = registry.load(format_name)
    return Step(
        format_name,
        "parsed",
        f"One row for {extract_format.row}.",
        reads=(RAW.name,),
        update=lambda site, workers, force: update_parsed(extract_format, site, workers),
        version=partial(_version, extract_format.table),
        table=extract_format.table,
        is_whole=partial(is_parsed, extract_format),
    )


def _modelled(stage: str, model: Model) -> Step:
    return Step(
        model.name,
        stage,
        f"One row for {model.row}.",
        reads=model.upstream,
        update=partial(runner.update, model),
        version=partial(_version, model),
        table=model,
        is_whole=lambda site: all(read_footer(site.store.path(model, build.name)) for build in plan(model, site)),
    )


PAGE = Step(
    "report_page",
    "page",
    "`reports/index.html`: one self-contained page for people who will not open Dagster.",
    reads=[table.name for table in page.READS],
    update=lambda site, workers, force: page.update_page(site),
    version=lambda site: digest_of_file(site.page),
)

STEPS = [RAW, *map(_parsed, registry.NAMES)]
for stage, models in MODELS.items():
    STEPS += [_modelled(stage, model) for model in models]
STEPS.append(PAGE)
BY_NAME = {step.name: step for step in STEPS}


@cache
def upstream(name: str) -> frozenset[str]:
    return frozenset().union(*({each, *upstream(each)} for each in BY_NAME[name].reads))


def public_steps(site: SiteDirectory) -> list[Step]:
    """Those that a user would ask about: no caches, and nothing that the site has no use for."""
    formats = formats_of(site)

    def is_public(step: Step) -> bool:
        if step.stage == "parsed":
            return step.name in formats
        if step.table is LIFETIME_HOURS:
            return "htcondor_userprio" in formats
        if isinstance(step.table, Model):
            return not step.table.is_cache and step.table.is_needed(site)
        return True

    return list(filter(is_public, STEPS))
