"""What goes to others holds only what they may see."""

import re

from scripts.example_site import PEOPLE
from tests.test_grants import YEAR, granted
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


def test_without_names_no_user_is_in_the_file_even_as_a_group_or_in_a_warning(site, tmp_path):
    granted(site, f"wren,For wren,{YEAR},1,core_hours")
    export(site, record(1, account="wren"), record(2, account="orchid", user="lark"), record(3, account="", user="jay"))
    for more in ((), ("--group", "orchid")):
        site.run().command("page", "--no-names", *more, "--output", tmp_path / "page.html")
        text = (tmp_path / "page.html").read_text()
        assert "orchid" in text and not re.search(r"\b(wren|lark|jay)\b", text)
    assert (
        "did you mean 'orchid'" in site.command("page", "--group", "orchids", "--output", tmp_path / "a", status=2).err
    )


def test_a_group_is_told_once_of_the_highest_share_and_a_failure_is_retried(site, mail_server, monkeypatch):
    inbox, mail = mail_server()
    settings = f"{mail}starttls = false\nbudget_notices = [75, 90, 100]"
    ended = "orchid,Old,2024-01-01,2024-03-02,1,money"
    granted(site, f"orchid,Award,{YEAR},21,core_hours", ended, more=mail)
    site.write("groups.csv", "group,email\norchid,head@example.org\nfern,other@example.org")
    monkeypatch.setenv("COREHOURS_NOW", "2024-03-20T00:00:00Z")
    export(site, record(1), record(2, account="fern")).command("run")
    granted(site, f"orchid,Award,{YEAR},21,core_hours", ended, more=settings)
    inbox.refused.add("head@example.org")
    site.command("run")
    assert inbox.received == [] and "budget notices" in site.command("status", "--check", status=3).out
    inbox.refused.clear()
    for _ in range(2):
        site.command("run")
    ((to, message),) = inbox.received
    assert (to, message["Subject"]) == (["head@example.org"], "orchid: 90% of Award is used")
    (page,) = (each.get_content() for each in message.iter_attachments())
    assert "wren" in page and "fern" not in page
    export(site, record(1), record(3)).command("run")
    granted(site, f"orchid,Award,{YEAR},100,core_hours", more=settings).command("run")
    export(site, record(4), record(5)).command("run")
    assert [message["Subject"].split()[1] for _, message in inbox.received] == ["90%", "100%", "75%"]
