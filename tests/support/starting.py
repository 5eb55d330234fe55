"""A site that a module builds once, and that its tests read or copy."""

import shutil
from contextlib import contextmanager

import pytest

from tests.conftest import NOW
from tests.support.sites import TrialSite


@contextmanager
def settled():
    """For a module's fixture, which is set up before the clock of any test is settled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COREHOURS_NOW", NOW)
        patch.delenv("DAGSTER_HOME", raising=False)
        yield


@contextmanager
def starting_site(tmp_path_factory, like=None):
    site = TrialSite(tmp_path_factory.mktemp("start") / "site")
    with settled():
        yield copied(like, site) if like else site


def copied(start, site):
    """The copy answers from what is stored, until it is read or run."""
    shutil.copytree(start.root, site.root, dirs_exist_ok=True)
    return site


def edit(site, name, old, new):
    text = (site.root / name).read_text()
    assert old in text
    site.write(name, text.replace(old, new))
    return site
