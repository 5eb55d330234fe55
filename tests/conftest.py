import os

import pytest
from filelock import FileLock

from corehours.cli.tuning import tune
from scripts.example_site import write_site
from tests.support.mail import mail_server  # noqa: F401 - a fixture
from tests.support.sites import TrialSite

NOW = "2027-01-15T12:00:00Z"  # later than the real schedulers' output in tests/real, whatever the clock says

tune()  # as the command does


@pytest.fixture(autouse=True)
def settled_environment(monkeypatch):
    monkeypatch.setenv("COREHOURS_NOW", NOW)
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    for name in ("COREHOURS_DATA", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example site, built once for all workers. Copy it before changing it."""
    shared = tmp_path_factory.getbasetemp()
    site = TrialSite((shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "example/data")
    with FileLock(site.root.parent / "lock"), pytest.MonkeyPatch.context() as patch:
        if not (site.root / "reports/index.html").exists():
            patch.setenv("COREHOURS_NOW", NOW)
            write_site(site.root)
            site.run()
    return site


@pytest.fixture
def site(tmp_path):
    return TrialSite(tmp_path / "site")
