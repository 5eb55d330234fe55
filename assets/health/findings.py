"""Whether the figures can be trusted, and what to do if not. Checks, `run`, `status` and `close` all ask here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import NamedTuple

from assets import sql
from assets.capacity.evidence import node_snapshots
from assets.capacity.tables import CAPACITY_SPANS
from assets.html import month_name
from assets.months import DAY, bounds, local_time, month_of, month_range, now
from assets.reports.clusters import gaps_between, gaps_in, retired_at
from assets.reports.tables import GPU_UTILIZATION, GROUP_HOURS, RECONCILIATION, REPORTS, UTILIZATION
from assets.site.config import Config
from assets.storage import database as db
from assets.storage.files import digest_of_file
from assets.storage.store import Store
from assets.usage.feeds import Feed, Survey, survey
from assets.usage.tables import JOBS, PROBLEMS, USAGE

COUNTED_TWICE = "if they are one cluster, `corehours rename OLD NEW`; if not, `corehours forget` the wrong file"
IS_RUNAWAY = "regexp_matches(message, '^job \\S+ was running')"
DOUBTS = {
    "rejected": "{count:,} record(s) or file(s) of {place} could not be read, so hours may be too low.",
    "reset": "A running total on {place} was reset or edited, so its hours may be too low.",
    "truncated": "Jobs on {place} seem to have been exported only in part, so its hours may be too low.",
    "lost": "{count:,} record(s) of {place} do not give all their hours, so its hours may be too low.",
    "lost_gpus": "Some jobs on {place} do not say how many GPUs they had, so its GPU-hours may be too low.",
    "doubled": "{count:,} job(s) on {place} may be counted twice, so its hours may be too high.",
    "overcharged": "{count:,} job(s) on {place} may have held less than is counted, so its hours may be too high.",
}
SUMMED_UP = (GROUP_HOURS, UTILIZATION, RECONCILIATION)
MOST_LOST_SHARE = 0.01  # of a month's jobs; beyond it, the month is incomplete


class Finding(NamedTuple):
    text: str
    months: tuple[str, ...] = ()
    cluster: str | None = None
    plainly: str = ""  # for the report page, with the way in which the figure errs. Empty if it is not for the page
    is_missing_hours: bool = False  # so a comparison with this period would mislead
    is_acknowledged: bool = False  # it no longer blocks anything, but still bears on the figures


@lru_cache(maxsize=1)  # the checks, the page and the run's summary all ask
def _months(store: Store, *_versions: str) -> list[db.Row]:
    with db.opened(store.views(*SUMMED_UP)) as database:
        return db.fetch(database, sql.script("health/months"))


@dataclass(frozen=True)
class Health:
    store: Store
    config: Config

    @cached_property
    def survey(self) -> Survey:
        return survey(self.store)

    @cached_property
    def months(self) -> list[db.Row]:
        """For each cluster and month, what the findings below look at."""
        paths = [path for files in self.store.views(*SUMMED_UP).values() for path in files.paths]
        return _months(self.store, *map(digest_of_file, paths))

    def problems(self, most: int | None) -> list[db.Row]:
        """Those not acknowledged, by cause, the most hours first."""
        with db.opened(self.store.views(PROBLEMS)) as database:
            return db.fetch(database, sql.script("health/worst_problems"), most=most)

    def unbalanced(self) -> Iterator[Finding]:
        """Reads the reports' files, against the totals that the ledger took of its own when it wrote them."""
        ledger = {
            (month, row["cluster"]): row
            for month, footer in self.store.footers(USAGE).items()
            for row in footer["totals"]
        }
        tables = [each for each in REPORTS if each.adds_up_where]
        with db.opened(self.store.views(*tables)) as database:
            for table in tables:
                query = (
                    f"select month, cluster, sum(core_hours) from {table.name} where {table.adds_up_where} group by all"
                )
                reported = {(month, cluster): hours for month, cluster, hours in database.execute(query).fetchall()}
                for month, cluster in sorted({*ledger, *reported}):
                    totals, shown = ledger.get((month, cluster), {}), reported.get((month, cluster), 0)
                    owed = totals.get("core_hours", 0) - (totals.get("reserved_idle", 0) if table == UTILIZATION else 0)
                    if abs(owed - shown) > 1e-6 + 1e-9 * owed:
                        text = f"{cluster} {month}: {table.name} has {shown:,.6f} core-hours, the ledger {owed:,.6f}"
                        yield Finding(text, (month,))

    def repeated_keys(self) -> Iterator[Finding]:
        """The ledger is too large to read on every run, so it counted its own as it was written."""
        for month, footer in self.store.footers(JOBS).items():
            if repeated := footer["repeats"][0]["keys"]:
                yield Finding(f"jobs {month}: {repeated} keys appear more than once", (month,))
        with db.opened(self.store.views(*REPORTS)) as database:
            for table in REPORTS:
                key = ", ".join(table.key)
                for row in database.execute(
                    f"select {key} from {table.name} group by all having count(*) > 1"
                ).fetchall():
                    yield Finding(f"{table.name} has more than one row for {', '.join(map(str, row))}")

    def _problems(self, query: str) -> list[db.Row]:
        with db.opened(self.store.views(PROBLEMS)) as database:
            return db.fetch(database, query)

    def rejected(self) -> Iterator[Finding]:
        query = "select source_file, month, count(*) as count, min(source_line) as line from problems"
        for row in self._problems(
            f"{query} where severity = 'rejected' and not is_acknowledged group by all order by all"
        ):
            where = "{count:,} rejected, from line {line}".format(**row) if row["line"] else "set aside"
            month = row["month"]
            yield Finding(
                f"{row['source_file']}: {where}" + (f" ({month})" if month else ""), (month,) if month else ()
            )

    def runaways(self) -> Iterator[Finding]:
        """Jobs that are still counted as running, though later exports lack them. They bear on every month since."""
        for row in self._problems(f"from problems where {IS_RUNAWAY} order by all"):
            with db.opened({"jobs": self.store.month_file(JOBS, row["month"])}) as database:
                query = "select epoch(min(started_at)) as since from jobs where [source_segment, source_line] = $place"
                (job,) = db.fetch(database, query, place=[row["source_segment"], row["source_line"]])
            months = month_range(month_of(job["since"], self.config.timezone), row["month"]) if job["since"] else []
            plainly = f"A job on {row['cluster']} was never seen to end, so hours may be too high."
            text = f"{row['cluster']}: {row['message']}"
            yield Finding(
                text, tuple(months or [row["month"]]), row["cluster"], plainly, is_acknowledged=row["is_acknowledged"]
            )

    def doubts(self) -> Iterator[Finding]:
        """Problems that move a figure. They do so whether or not someone has acknowledged them."""
        jobs = {(row["month"], row["cluster"]): row["jobs"] or 0 for row in self.months}
        for row in self._problems(sql.script("health/doubts")):
            month, cluster, kind = row["month"], row["cluster"], row["kind"]
            place = (cluster or "an unknown cluster") + (f" in {month_name(month)}" if month else "")
            plainly = DOUBTS[kind].format(place=place, count=row["count"])
            are_many = row["count"] > MOST_LOST_SHARE * jobs.get((month, cluster), 0)
            is_missing = bool(month) and (kind in ("reset", "truncated") or (kind in ("rejected", "lost") and are_many))
            yield Finding(plainly, (month,) if month else (), cluster, plainly, is_missing, row["is_acknowledged"])

    def late(self, months: Iterable[str]) -> Iterator[Finding]:
        """Clusters whose evidence does not yet reach far enough for a month to be final."""
        zone = self.config.timezone
        provisional = {(row["month"], row["cluster"]): row["is_provisional"] for row in self.months}
        for month, (cluster, feeds) in product(months, self.survey.clusters.items()):
            (start, end), latest = bounds(month, zone), self.survey.latest(cluster)
            if provisional.get((month, cluster), latest < start) and start < retired_at(self.config, cluster):
                settling = f"{self.config.settle_days_of(cluster):g} days past "
                needed = f"{settling if any(feed.format.has_only_ended_jobs for feed in feeds) else ''}the month's end"
                text = f"its evidence ends on {local_time(latest, zone):%Y-%m-%d}, short of {needed}"
                effect = "so its hours are too low" if latest < end else "so long jobs may still add to its hours"
                plainly = f"The records of {cluster} end on {self._day(latest)}, {effect}."
                yield Finding(f"{cluster} is provisional: {text}", (month,), cluster, plainly, is_missing_hours=True)

    def beginnings(self) -> Iterator[Finding]:
        """A cluster's first month, where its evidence misses the start."""
        for cluster, feeds in self.survey.clusters.items():
            first = min(feed.period[0] for feed in feeds if feed.period)
            months = [row["month"] for row in self.months if row["cluster"] == cluster]
            slack = self.config.checks.gap_days * DAY
            if partial := tuple(month for month in months if bounds(month, self.config.timezone)[0] + slack < first):
                plainly = f"The records of {cluster} begin on {self._day(first)}, so its earlier hours are missing."
                yield Finding(plainly, partial, cluster, plainly, is_missing_hours=True)

    def _day(self, at: float) -> str:
        local = local_time(at, self.config.timezone)
        return f"{local.day} {local:%B %Y}"

    def over_capacity(self) -> Iterator[Finding]:
        for row in self.months:
            highest = max(row["utilization_pct"] or 0, row["gpu_utilization_pct"] or 0)
            is_stated = row["capacity_source"] != "data"
            if row["available_core_hours"] == 0 and row["core_hours"] > 0 and is_stated:
                state = "has usage but no available capacity"
            elif highest > 100 + 1e-9:
                state = f"is {highest:,.1f}% utilized"
            elif (row["idle_core_hours"] or 0) < -1e-6 and is_stated:
                state = f"is used and reserved beyond its capacity by {-row['idle_core_hours']:,.1f} core-hours"
            else:
                continue
            cluster, month = row["cluster"], row["month"]
            plainly = f"{cluster} is over 100% full, so its hours are too high or its capacity too low."
            yield Finding(f"{cluster} {month} {state}; check its capacity and downtime", (month,), cluster, plainly)

    def disputed_sizes(self) -> Iterator[Finding]:
        for month, footer in self.store.footers(CAPACITY_SPANS).items():
            for row in footer["disputes"]:
                if abs(row["scheduler"] - row["configuration"]) > 0.02 * row["configuration"]:
                    sizes = "{configuration:,.0f} cores are configured, but the scheduler has {scheduler:,.0f}"
                    text = f"{row['cluster']} {month}: {sizes.format(**row)}; the configuration is used"
                    yield Finding(text, (month,), row["cluster"])
            for row in footer["unlisted"]:
                if abs(row["snapshot"] - row["events"]) > 0.1 * row["events"]:
                    sizes = "Slurm's events give {events:,.0f} cores, but its snapshots {snapshot:,.0f}".format(**row)
                    yield Finding(f"{row['cluster']} {month}: {sizes}; the events are used", (month,), row["cluster"])

    def doubted_capacity(self) -> Iterator[Finding]:
        for cluster, snapshots in node_snapshots(self.store).items():
            for each in (each for each in snapshots if each.is_short):
                yield Finding(f"{cluster}: {each.file} lists under half of the nodes, so it is taken to be cut off")
        with db.opened(self.store.views(GPU_UTILIZATION)) as database:
            for row in db.fetch(database, "from gpu_utilization where utilization_pct > 100 + 1e-9 order by all"):
                text = f"GPUs of type {row['gpu_type'] or '(none)'} are {row['utilization_pct']:,.1f}% utilized"
                yield Finding(f"{row['cluster']} {row['month']}: {text}", (row["month"],), row["cluster"])

    def unassigned(self, above_pct: float | None = None) -> Iterator[Finding]:
        above_pct = self.config.checks.unassigned_pct if above_pct is None else above_pct
        for row in self.months:
            if row["unassigned_pct"] > above_pct:
                share = f"{row['unassigned_hours']:,.1f} core-hours ({row['unassigned_pct']:.1f}%)"
                advice = "list their users in users.csv, or set group_by"
                yield Finding(
                    f"{row['cluster']} {row['month']}: {share} are unassigned; {advice}",
                    (row["month"],),
                    row["cluster"],
                )

    def disagreements(self) -> Iterator[Finding]:
        for row in self.months:
            hours = row["hours_by_evidence"] or {}
            if hours and 1 - min(hours.values()) / max(hours.values()) > self.config.checks.reconciliation_pct / 100:
                sides = " but ".join(f"{kind} give {each:,.1f}" for kind, each in sorted(hours.items()))
                text = f"{row['cluster']} {row['month']}: {sides} core-hours; see `corehours report reconciliation`"
                yield Finding(text, (row["month"],), row["cluster"])

    def gaps(self) -> Iterator[Finding]:
        zone = self.config.timezone
        for cluster, feeds in self.survey.clusters.items():
            found = [(f"{cluster} {feed.format.name}", gap) for feed in feeds for gap in gaps_in(self.config, feed)]
            for name, (start, end) in [*found, *((cluster, gap) for gap in gaps_between(self.config, feeds))]:
                silence = f"nothing from {local_time(start, zone):%Y-%m-%d} to {local_time(end, zone):%Y-%m-%d}"
                months = month_range(month_of(start, zone), month_of(end - 1, zone))
                days = f"from {self._day(start)} to {self._day(end)}"
                plainly = f"There are no records of {cluster} {days}, so its hours may be too low."
                yield Finding(f"{name}: {silence}; is a file missing?", tuple(months), cluster, plainly, True)

    def strays(self) -> Iterator[Finding]:
        """A few jobs dated over a year before all the others, as by a wrong clock."""
        for feed in self.survey.feeds:
            for start, end in (gap for gap in feed.silences if gap[1] - gap[0] > 365 * DAY):
                before = sum(runs for day, runs in feed.runs_a_day.items() if day * DAY <= start)
                if 0 < before <= sum(feed.runs_a_day.values()) / 20:
                    last, following = (local_time(at, self.config.timezone) for at in (start, end))
                    text = f"{before:,} job(s) ended on or before {last:%Y-%m-%d}, and the next in {following:%Y}"
                    advice = f"check their dates with `corehours report jobs --to {last:%Y-%m}`"
                    yield Finding(f"{feed.cluster} {feed.format.name}: {text}; {advice}")

    def silent(self) -> Iterator[Finding]:
        for feed in self.survey.feeds:
            if feed.period and now() < retired_at(self.config, feed.cluster) and not self._was_replaced(feed):
                usual = (
                    max((end - start for start, end in feed.silences[-3:]), default=0) if not feed.format.is_log else 0
                )
                if now() - feed.period[1] > max(self.config.checks.silent_days * DAY, 1.5 * usual):
                    since = f"{local_time(feed.period[1], self.config.timezone):%Y-%m-%d}"
                    yield Finding(f"{feed.cluster} {feed.format.name}: nothing new since {since}")

        for cluster, snapshots in node_snapshots(self.store).items():
            used_until = self.survey.latest(cluster) if cluster in self.survey.clusters else 0
            usual = snapshots[-1].at - snapshots[-2].at if len(snapshots) > 1 else 0
            if used_until - snapshots[-1].at > max(self.config.checks.silent_days * DAY, 1.5 * usual):
                since = f"{local_time(snapshots[-1].at, self.config.timezone):%Y-%m-%d}"
                yield Finding(f"{cluster} snapshots of nodes: nothing new since {since}")

    def _was_replaced(self, feed: Feed) -> bool:
        """By another scheduler on the same cluster."""
        others = [each for each in self.survey.clusters[feed.cluster] if each.format.scheduler != feed.format.scheduler]
        return any(
            each.period and feed.period and each.period[0] > feed.period[0] and each.period[1] > feed.period[1]
            for each in others
        )

    def shared_content(self) -> Iterator[Finding]:
        for one, other in combinations(self.survey.feeds, 2):
            if not one.digests.isdisjoint(other.digests):
                yield Finding(f"{one.cluster} and {other.cluster} were given the same extract; {COUNTED_TWICE}")

    def shared_runs(self) -> Iterator[Finding]:
        for month, footer in self.store.footers(USAGE).items():
            for row in footer.get("shared", ()):
                shared = "{one} and {other} both count the same {runs:,} run(s), of {core_hours:,.1f} core-hours"
                plainly = "{one} and {other} count the same jobs, so hours are too high.".format(**row)
                yield Finding(f"{month}: {shared.format(**row)}; {COUNTED_TWICE}", (month,), None, plainly)

    def unreadiness(self, months: Iterable[str]) -> Iterator[Finding]:
        """Why figures are not final. `close` refuses for these, and the page puts them above the figures."""
        for findings in (self.late(months), self.gaps(), self.over_capacity(), self.shared_runs(), self.runaways()):
            yield from findings

    def warnings(self) -> Iterator[Finding]:
        yield from self.over_capacity()
        yield from self.disputed_sizes()
        yield from self.doubted_capacity()
        yield from self.strays()
        yield from self.unassigned()
        yield from self.disagreements()
        yield from self.shared_content()
        yield from self.shared_runs()
