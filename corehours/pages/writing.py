"""Writes the report page and each group's own, as single files that need no network.

Every rule is applied beforehand; a page's scripts only add and divide.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markupsafe import Markup

from corehours.billing.statements.statement import file_name
from corehours.capacity.models import SIZE_CHECKS
from corehours.engine.files import exporting, fingerprint, remove_drafts, writing
from corehours.errors import UsageError
from corehours.html import STYLESHEET, template, verbatim
from corehours.ledger.problems.models import PROBLEMS
from corehours.ledger.totals.models import LEDGER_TOTALS, SHARED_RUNS
from corehours.marks import mark_of_sum
from corehours.months import local_time, now
from corehours.pages.facts import facts_of, in_words
from corehours.pages.figures import SHOWN, Data, of_groups, site_tables, unpacked
from corehours.pages.unnamed import user_names, without_names
from corehours.reports.cluster_months.models import CLUSTER_MONTHS
from corehours.site.directory import SiteDirectory
from corehours.site.spelling import nearest

FILES = Path(__file__).parent
SCRIPTS = ("figures", "elements", "charts", "summary", "capacity", "usage", "budgets", "storage", "page")
JUDGED_BY = (PROBLEMS, CLUSTER_MONTHS, SIZE_CHECKS, SHARED_RUNS, LEDGER_TOTALS)  # what its caveats come from
READS = (*SHOWN, *JUDGED_BY)


def update_page(site: SiteDirectory) -> None:
    """Writes `reports/index.html`, unless it is intact and up to date."""
    path, facts = site.page, facts_of(site)
    inputs = [[footer.content for footer in site.store.footers(table).values()] for table in SHOWN]
    wanted = fingerprint(inputs, facts, design())
    remove_drafts(path.parent)
    if not _is_whole(path, wanted):
        page = render(facts | {"tables": site_tables(site, facts["months"])}).encode()
        with writing(path) as draft:
            draft.write_bytes(page + _last_line(page, wanted))


def design() -> str:
    """A fingerprint of all that a page is made from, besides its data."""
    return fingerprint([file.read_bytes() for file in (STYLESHEET, *sorted(FILES.glob("*.*")))])


def _last_line(page: bytes, wanted: str) -> bytes:
    return f"\n<!-- {wanted} {zlib.crc32(page):08x} -->".encode()


def _is_whole(path: Path, wanted: str) -> bool:
    content = path.read_bytes() if path.exists() else b""
    page = content.rpartition(b"\n")[0]
    return content == page + _last_line(page, wanted)


def group_pages(site: SiteDirectory, only: list[str] | None, *, has_names: bool = True) -> Iterator[tuple[str, str]]:
    users = set() if has_names else user_names(site)
    for data in of_groups(site, facts_of(site), only):
        yield data["group"], render(data if has_names else without_names(data, users))


def write_site_page(site: SiteDirectory, path: Path, *, has_names: bool) -> None:
    facts = facts_of(site)
    data = facts | {"tables": site_tables(site, facts["months"])}
    _export(path, render(data if has_names else without_names(data, user_names(site))))


def write_group_page(site: SiteDirectory, group: str, path: Path, *, has_names: bool) -> None:
    if not (pages := dict(group_pages(site, [group], has_names=has_names))):
        known = {row["group"] for row in unpacked(site_tables(site, [])["groups"])}
        raise UsageError(f"{group!r} has no hours, charges or budgets{nearest(group, known - {group})}")
    _export(path, pages[group])


def write_group_pages(site: SiteDirectory, folder: Path, *, has_names: bool) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for group, page in group_pages(site, None, has_names=has_names):
        _export(path := folder / f"{file_name(group)}.html", page)
        yield path


def _export(path: Path, page: str) -> None:
    with exporting(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render(data: Data) -> str:
    made = local_time(now(), data["zone"])
    month, hours = _latest_month(data)
    return template(FILES / "index.html").render(
        data=data,
        month=month,
        hours=hours,
        made=f"{in_words(made)} at {made:%H:%M}",
        **_style_and_scripts(),
    )


def _latest_month(data: Data) -> tuple[str | None, list[tuple[str, float, str]]]:
    """The latest month with usage, and each group's core-hours in it, for readers without scripts."""
    rows = unpacked(data["tables"]["groups"])
    month = max((row["month"] for row in rows if row["core_hours"]), default=None)
    by_group = defaultdict(list)
    for row in (row for row in rows if row["month"] == month):
        by_group[row["group"]].append(row)
    hours = [
        (group, sum(row["core_hours"] for row in own), mark_of_sum("core_hours", own))
        for group, own in by_group.items()
    ]
    return month, sorted(hours, key=lambda each: -each[1])


@cache
def _style_and_scripts() -> dict[str, Markup]:
    scripts = Markup("\n").join(verbatim(FILES / f"{name}.js") for name in SCRIPTS)
    return {"page_style": verbatim(FILES / "page.css"), "scripts": scripts}
