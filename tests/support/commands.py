"""Commands at less cost: those that change a site without Dagster, and those that read it with fewer tables."""

from corehours.archive.forget import forget as withdraw
from corehours.health.readiness import acknowledgeable
from corehours.ledger.problems.acknowledge import acknowledge as record
from tests.support.sites import TrialSite


def with_only(site, *tables):
    """The site with these tables built. Its commands build no others, so do not ask it what they leave unsaid."""
    return TrialSite(site.build(*tables).root)


def forget(site, *targets, cluster=None, undo=False):
    assert withdraw(site.site, [*map(str, targets)], cluster, undo=undo), "nothing was touched"
    return site.read()


def acknowledge(site, problem_id, reason):
    record(site.site, [problem_id], reason, acknowledgeable(site.health), with_alike=False)
    return site.read()
