"""Records that a problem or a hole was looked at. The caller holds the site's lock, and has checked the site."""

from collections.abc import Collection

from corehours.archive.catalog import ACKNOWLEDGED
from corehours.archive.writer import open_archive
from corehours.errors import UsageError
from corehours.ledger.problems.models import PROBLEMS
from corehours.site.directory import SiteDirectory


def acknowledge(site: SiteDirectory, ids: list[str], reason: str, others: Collection[str], *, with_alike: bool) -> int:
    """Records the problems as acknowledged, and returns how many they were.

    `others` are the ids of findings that are not in the table of problems.
    """
    rows = site.store.fetch("select problem_id, cluster, code from problems", PROBLEMS)
    kinds = {row["problem_id"]: (row["cluster"], row["code"]) for row in rows}
    kinds |= {each: (each, None) for each in others}
    for unknown in set(ids) - kinds.keys():
        raise UsageError(f"there is no problem {unknown!r}; `corehours report problems` and `status` list them")
    alike = {kinds[each] for each in ids} if with_alike else set()
    chosen = sorted(each for each, kind in kinds.items() if each in ids or kind in alike)
    with open_archive(site) as archive:
        archive.catalog.note(ACKNOWLEDGED, " ".join(chosen), reason)
    return len(chosen)
