"""What the table of problems means for the figures."""

from collections import defaultdict
from collections.abc import Iterator

from corehours.archive.closed import closings
from corehours.engine import database as db
from corehours.engine import sql
from corehours.health.findings import Finding, Health
from corehours.html import month_name
from corehours.ledger.jobs.models import JOBS
from corehours.ledger.problems.models import PROBLEMS
from corehours.months import month_of, month_range
from corehours.problems import kinds
from corehours.problems.kind import Effect

MOST_LOST_SHARE = 0.01  # of a month's jobs; beyond it, the month is incomplete


def worst_problems(health: Health, most: int | None) -> list[db.Row]:
    """The problems that are not acknowledged, one row for each code, with the most hours at stake first."""
    return health.fetch(sql.text("health/worst_problems"), PROBLEMS, most=most)


def rejected(health: Health) -> Iterator[Finding]:
    return map(_rejection, health.fetch(sql.text("health/rejected"), PROBLEMS))


def _rejection(row: db.Row) -> Finding:
    what = "{count:,} rejected, from line {source_line}".format(**row) if row["source_line"] else "set aside"
    months = (row["month"],) if row["month"] else ()
    text = f"{row['source_file']}: {what}" + "".join(f" ({month})" for month in months)
    return Finding(text, months, row["cluster"], cause=row["message"], problem_id=row["problem_id"])


def doubts(health: Health, month: str) -> Iterator[Finding]:
    """The problems that can move the month's bill, unless acknowledged.

    They are the month's own, those of no known month, and those read since the latest close for a closed one.
    """
    closed = closings(health.site)
    last_segment = closed[max(closed)].last_segment if closed else 0

    def bears_on_it(row: db.Row) -> bool:
        return row["month"] in (month, None) or (row["month"] in closed and (row["last_segment"] or 0) > last_segment)

    yield from map(_rejection, filter(bears_on_it, health.fetch(sql.text("health/rejected"), PROBLEMS)))
    for row in filter(bears_on_it, health.fetch(sql.text("health/at_stake"), PROBLEMS)):
        hours = "an unknown number of" if row["core_hours"] is None else f"{row['core_hours']:,.1f}"
        doubt = f"{row['cluster']}: {row['count']:,} doubted record(s) have {hours} core-hours at stake ({row['code']})"
        listing = "corehours report problems" + (f" --month {row['month']}" if row["month"] else "")
        accept = f"corehours acknowledge {row['problem_id']} --alike --reason TEXT"
        yield Finding(f"{doubt}; see `{listing}`, and correct them or `{accept}`")


def runaways(health: Health) -> Iterator[Finding]:
    """A finding for each job that is still counted as running, though later exports lack it.

    It bears on every month since it started.
    """
    for row in health.fetch("from problems where code = $code order by all", PROBLEMS, code=kinds.RUNAWAY_JOB.code):
        with db.opened({"jobs": health.store.month_file(JOBS, row["month"])}) as database:
            query = "select epoch(min(started_at)) as since from jobs where [source_segment, source_line] = $place"
            (job,) = db.fetch(database, query, place=[row["source_segment"], row["source_line"]])
        first = month_of(job["since"], health.site.zone) if job["since"] else row["month"]
        yield Finding(
            f"{row['cluster']}: {row['message']}",
            tuple(month_range(first, row["month"])),
            row["cluster"],
            Effect.NEVER_ENDED.value.format(place=row["cluster"]),
            is_acknowledged=row["is_acknowledged"],
            problem_id=row["problem_id"],
        )


def caveats(health: Health) -> Iterator[Finding]:
    """A finding for each cluster, month and way in which problems make a figure too high or too low.

    They do so whether or not someone has acknowledged them.
    """
    by_effect = defaultdict(list)
    for row in health.fetch(sql.text("health/problems_by_code"), PROBLEMS):
        kind = kinds.BY_CODE.get(row["code"])
        if kind and kind.effect and kind.effect != Effect.NEVER_ENDED:
            by_effect[row["cluster"], row["month"], kind.effect].append(row)
    jobs = {(row["month"], row["cluster"]): row["jobs"] or 0 for row in health.months}
    for (cluster, month, effect), rows in by_effect.items():
        count = sum(row["count"] for row in rows)
        place = (cluster or "an unknown cluster") + (f" in {month_name(month)}" if month else "")
        plainly = effect.value.format(place=place, count=count)
        are_many_lost = effect in (Effect.UNREAD, Effect.HOURS_LOST) and count > MOST_LOST_SHARE * jobs.get(
            (month, cluster), 0
        )
        is_missing = bool(month) and (effect in (Effect.RESET, Effect.TRUNCATED) or are_many_lost)
        is_acknowledged = all(row["is_acknowledged"] for row in rows)
        yield Finding(plainly, (month,) if month else (), cluster, plainly, is_missing, is_acknowledged)
