"""Erasing changes names and free text, and never a heading, a key or the site's own folders."""

import json

import pytest

from corehours.integrity.erasure.people import Subject
from corehours.integrity.erasure.wording import hidden_in_json, hidden_in_sheet, hidden_in_toml, hidden_within
from corehours.site.emptied_sheets import emptied_sheets
from tests.support.erasure import erase, traces
from tests.test_erasure_formats import TIMES, person_for, scrubbed


def people(*logins):
    return [Subject(login, person_for(login), set(), ()) for login in logins]


def test_a_sheet_keeps_its_header_its_keywords_and_other_groups():
    sheet = 'group;name;to;covers\r\nTo;"Lent; to us";2026-01;yes\r\nto-do; "A";2026-01;yes\r\n'
    after = hidden_in_sheet(sheet, subjects := people("to", "yes"))
    assert after == sheet.replace('To;"Lent; to', 'zz;"Lent; zz')
    assert [each.reworded for each in subjects] == [{"Lent; to us"}, set()]


def test_json_keeps_its_keys_and_keywords():
    def record(name):
        rates = [{"core_hour": "1", "charge": "sum", "project": name}]
        return json.dumps(
            {"rates": {"core": rates}, "allowances": {name: "1", "core-lab": "2"}, "reason": f"for {name}"}
        )

    assert hidden_in_json(record("core"), people("core", "sum")) == record("zzzz")


def test_settings_keep_their_keys_and_keywords():
    settings = 'rates = [{{ from = 2024-01-01, charge = "sum" }}]  # ask {0}\n[aliases]\n{0} = "lab"\nold = "{0}"\n'
    assert hidden_in_toml(settings.format("sum"), people("sum")) == settings.format("zzz")
    assert hidden_in_toml(settings.format("sum"), people("from")) == settings.format("sum")


def test_a_path_keeps_the_sites_folders():
    assert hidden_within("raw/sl/slurm_sacct/raw.psv", people("raw", "slurm")) == "raw/sl/slurm_sacct/zzz.psv"


AD = {
    "GlobalJobId": "ap#1.0#1",
    "Owner": "jdoe",
    "QDate": 1709251200,
    "JobStatus": 3,
    "EnteredCurrentStatus": 1709251260,
}
AD_TEXT = "".join(f"{name} = {json.dumps(value)}\n" for name, value in AD.items())


@pytest.mark.parametrize(
    ("format_name", "record"),
    [
        (
            "pbs_acct",
            "03/10/2021 09:00:00;E;1.h;user=jdoe owner=jdoe@secret start=1615363200 exec_host=n/0 end=1615366800\n",
        ),
        (
            "htcondor_history",
            AD_TEXT + 'Files = { "a", "/secret" }\nOut = strcat("secret", ProcId, "\\"secret")\n***\n',
        ),
        ("htcondor_history", json.dumps(AD | {"Files": ["a]", "secret"], "More": [{"In": "secret"}]}) + "\n"),
    ],
)
def test_hosts_and_texts_inside_other_values_are_blanked(format_name, record):
    left = scrubbed(format_name, record.encode(), "jdoe")
    assert (b"secret" in left, b"jdoe" in left, b"zzzz" in left) == (False, False, True)


def test_reservations_and_events_lose_the_name_and_what_stays_is_listed(site):
    site.write("corehours.toml", '[clusters.c]\nfactors = [{ from = 2024-01-01, reservation = "jdoe_3", times = 2 }]')
    jobs = [("jdoe", "jdoe_12"), ("wren", "jdoe_12"), ("wren", "jdoe_3")]
    lines = [f"{number}|{user}|lab|{TIMES}|{booked}\n" for number, (user, booked) in enumerate(jobs, 1)]
    site.write("raw/c/slurm_sacct/a", "JobID|User|Account|Submit|Start|End|NCPUS|Reservation\n" + "".join(lines))
    site.write(
        "raw/c/slurm_reservations/a",
        "Name|TimeStart|TimeEnd|Flags|TRES\njdoe_12|1709251200|1709254800|SPEC_NODES|cpu=8\n",
    )
    site.write(
        "raw/c/slurm_events/a",
        "NodeName|TimeStart|TimeEnd|State|TRES|Reason|User\n"
        "n1|1709251200|1709254800|DOWN|cpu=8|jdoe filled /tmp|root(0)\n"
        "n2|1709251200|1709254800|DOWN|cpu=8|disk|jdoe(54321)\n",
    )
    site.write("credits.csv", "month,group,amount,reason\n2024-03,lab,1,late\n")
    site.run().write("credits.csv", "")
    shown = site.command("erase", "jdoe", "--dry-run").out
    assert "- jdoe filled /tmp" in shown and "the like: raw/c/slurm_sacct/a." in shown

    (booked,) = erase(site, "jdoe").rows("select name from slurm_reservations")
    assert site.rows("select reservation from jobs order by job_id") == [booked, booked, ("jdoe_3",)]
    assert traces(site.root, "jdoe_12", "54321", "jdoe filled") == []
    assert list(emptied_sheets(site.site)) == ["credits.csv"]
