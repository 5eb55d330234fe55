"""Lets commands refresh a site without Dagster's records, which take most of a small site's run."""

import sys
from types import SimpleNamespace


def run_refresh(site, workers, *, reads_extracts=True):
    from corehours.graph import RAW, STEPS
    from corehours.monitoring.recording import recorded
    from corehours.refresh import Refresh, prepare

    prepare(site)
    (site.root / "dagster").mkdir(exist_ok=True)
    refresh = Refresh(site, workers, [RAW.name])
    with recorded(refresh, "none"):
        for step in STEPS if reads_extracts else STEPS[1:]:
            refresh.build(step)


def leave_out_dagster():
    """For a process of its own, which then never imports Dagster."""
    sys.modules["corehours.orchestration.refresh"] = SimpleNamespace(run_refresh=run_refresh)
