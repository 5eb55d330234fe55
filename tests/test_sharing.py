"""What goes to others holds only what they may see."""

import json
import re

import pytest

from corehours.monitoring.notices import send_notices
from corehours.monitoring.staleness import is_up_to_date
from scripts.example_site import PEOPLE
from tests.support.billing import YEAR, granted
from tests.support.erasure import erase
from tests.support.sites import LSF_LOG, job, lsf
from tests.support.starting import copied, starting_site
from tests.test_resources import export, record


def test_a_groups_file_has_no_other_groups_name_user_or_figure(example, tmp_path):
    example.command("page", "--each-group", "--output", tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == PEOPLE.keys()
    hours = example.rows(
        "select group_name, round(core_hours, 6) from group_hours where core_hours <> round(core_hours, 2)"
    )
    text = (tmp_path / "linguistics.html").read_text()
    others = [name for group, users in PEOPLE.items() if group != "linguistics" for name in (group, *users)]
    assert [name for name in (*others, "hydra", "lyra", "Imaging grant") if name in text] == []
    assert {group for group, figure in hours if str(figure) in text} == {"linguistics"}
    assert "ling1" in text


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Each of three users has 20 core-hours: in a group named for them, in `orchid`, and in none."""
    with starting_site(tmp_path_factory) as site:
        granted(site, f"wren,For wren,{YEAR},1,core_hours")
        jobs = record(1, account="wren"), record(2, account="orchid", user="lark"), record(3, account="", user="jay")
        return export(site, *jobs).run()


def test_without_names_no_user_is_in_the_file_even_as_a_group_or_in_a_warning(start, tmp_path):
    for more in ((), ("--group", "orchid")):
        start.command("page", "--no-names", *more, "--output", tmp_path / "page.html")
        text = (tmp_path / "page.html").read_text()
        assert "orchid" in text and not re.search(r"\b(wren|lark|jay)\b", text)
    assert (
        "did you mean 'orchid'" in start.command("page", "--group", "orchids", "--output", tmp_path / "a", status=2).err
    )


def test_a_group_is_told_once_of_the_highest_share_and_a_failure_is_retried(start, site, mail_server, monkeypatch):
    inbox, mail = mail_server()
    settings = f"{mail}starttls = false\nbudget_notices = [75, 90, 100]"
    ended = "orchid,Old,2024-01-01,2024-03-02,1,money"
    granted(copied(start, site), f"orchid,Award,{YEAR},21,core_hours", ended, more=settings)
    site.write("groups.csv", "group,email\norchid,head@example.org\nwren,other@example.org")
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-20T00:00:00Z")
    inbox.refused.add("head@example.org")
    site.run()
    assert inbox.received == [] and "budget notices" in site.command("status", "--check", status=3).out
    assert not is_up_to_date(site.site)  # so the next run is not skipped
    inbox.refused.clear()
    for _ in range(2):
        site.run()
    ((to, message),) = inbox.received
    assert (to, message["Subject"]) == (["head@example.org"], "orchid: 90% of Award is used")
    (page,) = (each.get_content() for each in message.iter_attachments())
    assert "lark" in page and "wren" not in page

    assert send_notices(granted(site, f"orchid,Award,{YEAR},20,core_hours", more=settings).read().site)
    assert send_notices(granted(site, f"orchid,Award,{YEAR},50,core_hours", more=settings).read().site)
    assert send_notices(export(site, record(4)).site)
    assert [message["Subject"].split()[1] for _, message in inbox.received] == ["90%", "100%", "75%"]


def test_without_names_none_is_within_a_queue_or_an_account_and_groups_stay_apart(site, tmp_path):
    jobs = [
        record(1, user="jsmith", account="jsmith", queue="jsmith"),
        record(2, user="kwong", account="kwong", queue="KWong-gpu"),
        record(3, user="aokafor", account="aokaforlab"),
    ]
    export(site, *jobs).run().command("page", "--no-names", "--output", tmp_path / "page.html")
    content = (tmp_path / "page.html").read_bytes()
    assert not re.search(rb"(?i)jsmith|kwong|aokafor", content)
    groups = json.loads(re.search(rb'id="data">(.*?)</script>', content)[1])["tables"]["groups"]
    assert len({row[groups["names"].index("group")] for row in groups["rows"]}) == 3


def test_a_notice_is_not_sent_again_under_a_pseudonym(site, mail_server, monkeypatch):
    inbox, mail = mail_server()
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-20T00:00:00Z")
    site.write(LSF_LOG, lsf(job(1, "2024-03-05", user="annika", group="annika")))
    site.write("corehours.toml", f"{mail}starttls = false\nbudget_notices = [75]")
    site.write("groups.csv", "group,email\nannika,head@example.org")
    sheet = f"group,name,from,to,amount,unit\nannika,Award to annika,{YEAR},1,core_hours\n"
    site.write("allocations.csv", sheet)
    assert send_notices(site.read().site) and len(inbox.received) == 1

    assert send_notices(erase(site, "annika").site)
    pseudonym = site.value("select group_name from budgets")
    site.write("allocations.csv", sheet.replace("annika", pseudonym))
    assert send_notices(site.read().site) and (pseudonym != "annika", len(inbox.received)) == (True, 1)


def test_only_those_who_still_share_a_budget_are_told_of_it_and_a_bound_is_marked(site, mail_server, monkeypatch):
    inbox, mail = mail_server()
    granted(site, f"school=Arts,Pool,{YEAR},40,core_hours", more=f"{mail}starttls = false\nbudget_notices = [50]")
    sheet = "group,school,email,from\na,Arts,a@example.org,\nb,Arts,b@example.org,\nb,Law,b@example.org,2024-03-02"
    site.write("groups.csv", sheet)
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-20T00:00:00Z")
    for cluster in ("birch", "copy"):
        site.write(
            f"raw/{cluster}/lsf_acct/log", lsf(job(1, "2024-03-01", 5, group="b"), job(2, "2024-03-05", 5, group="a"))
        )
    site.run()
    ((to, message),) = inbox.received
    assert to == ["a@example.org"] and "≤20.00 of the 40.00" in message.get_body().get_content()
