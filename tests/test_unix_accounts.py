"""Real, separate Unix accounts read what an ordinary account has published. Only root can start them."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from corehours.publishing import access
from tests.support.publishing import FERN, ORCHID, TODAY, publish_to, write_site
from tests.support.sites import LSF_LOG, TESTS, TrialSite, job, lsf
from tests.support.starting import edit

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start processes as other accounts")

COREHOURS, USER = 60001, 60002  # uids, each with a gid of the same number
STAFF = 61009  # the group of the published folder's parent
# Python itself may lie where only root can read, so all is imported before the account is changed.
BALANCE = """
import argparse, locale, os, shutil, sys, zoneinfo
from corehours.cli import balance_lines, entry
zoneinfo.ZoneInfo("UTC")
uid, *groups = map(int, sys.argv.pop().split())
os.setgroups(groups); os.setgid(uid); os.setuid(uid)
entry.main()
"""


@pytest.fixture
def shared(monkeypatch):
    """A setgid folder whose default ACL opens what is made in it to the staff. All can reach it, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, COREHOURS, STAFF)
        Path(name).chmod(0o2775)
        os.setxattr(name, access.DEFAULT_ACL, access._acl(0o750, STAFF))
        monkeypatch.setenv("COREHOURS_NOW", TODAY)
        monkeypatch.setenv("COREHOURS_PUBLISHED", f"{name}/published")
        yield Path(name)


def run_as_corehours(site):
    """It keeps one right of root's, to read, for Python's sake. So it may not `chgrp`, and is in no other group."""
    for path in (site.root, *site.root.rglob("*")):
        os.chown(path, COREHOURS, COREHOURS)
    account = [f"--reuid={COREHOURS}", f"--regid={COREHOURS}", "--clear-groups"]
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    command = [sys.executable, "-c", "from corehours.cli.entry import main; main()", "run", "--strict"]
    done = subprocess.run(
        ["setpriv", *account, *reading, *command, "--data", site.root],
        cwd=TESTS.parent,
        env=os.environ | {"HOME": str(site.root)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def succeeds(*command, groups):
    done = subprocess.run(command, user=USER, group=USER, extra_groups=groups, input=b"", capture_output=True)
    return done.returncode == 0


def readable(folder, *groups):
    """The groups of which an account with these Unix groups can list the folder or read a file. It is all or none."""
    found = []
    for link in sorted(folder.glob("[!.]*")):
        tries = [("ls", f"{link}/"), *(("cat", path) for path in (*link.iterdir(), *link.resolve().iterdir()))]
        (can_read,) = {succeeds(*each, groups=groups) for each in tries}
        found += [link.name] * can_read
    return found


def balance(*groups):
    command = [sys.executable, "-c", BALANCE, "balance", "--format", "json", " ".join(map(str, (USER, *groups)))]
    return subprocess.run(command, cwd=TESTS.parent, capture_output=True, text=True)


def test_a_member_reads_their_own_groups_files_and_no_others(shared):
    folder, metrics = shared / "published", shared / "corehours.prom"
    site = publish_to(write_site(TrialSite(shared / "site")), folder=folder, metrics=metrics)
    site.append(LSF_LOG, lsf(job(7, "2024-03-14", hours=7, user=str(USER))))
    run_as_corehours(site)
    assert (folder / "orchid/balance.json").stat().st_uid == COREHOURS
    assert readable(folder, ORCHID) == ["orchid"]
    assert readable(folder, FERN, ORCHID, STAFF) == ["fern", "orchid"]
    assert readable(folder) == readable(folder, STAFF) == readable(folder, COREHOURS) == []
    assert succeeds("cat", metrics, groups=[])
    for change in (("touch", folder / "orchid/new"), ("tee", folder / "orchid/index.html"), ("rm", folder / "orchid")):
        assert not succeeds(*change, groups=[ORCHID])

    (own,) = json.loads(balance(ORCHID).stdout)
    assert (own["group"], own["use"][0]["used"], own["use"][0]["yours"]) == ("orchid", 37, 7)
    outsider = balance(STAFF)
    assert (outsider.returncode, outsider.stdout) == (1, "")
    assert "is in no group whose balance is published" in outsider.stderr and "help@example.org" in outsider.stderr

    run_as_corehours(edit(site, "groups.csv", str(ORCHID), str(FERN)))
    assert (readable(folder, ORCHID), readable(folder, FERN)) == ([], ["fern", "orchid"])
    assert len(list(folder.glob(".corehours-*"))) == 3
