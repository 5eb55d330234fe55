"""Names match as people type them, and one that was mistyped or made up holds up `close`."""

import re
import unicodedata

import pytest

from corehours.site.spelling import near_misses
from tests.support.billing import YEAR, card, granted, totals
from tests.support.sites import job, lsf

LOG = "raw/birch/lsf_acct/log"
JOBS = job(1, "2024-03-02", 10, cores=10, user="robin", queue="long"), job(2, "2024-03-20", 10, group="ferns")


def objections(site):
    return "\n".join(each for each in site.objections("2024-03") if "provisional" not in each and "record" not in each)


@pytest.mark.parametrize("forms", [("NFD", "NFD"), ("NFC", "NFD"), ("NFD", "NFC")])
def test_a_user_matches_in_any_unicode_form_and_case(site, forms):
    logged, typed = (unicodedata.normalize(form, "josé") for form in forms)
    site.write(LOG, lsf(job(1, "2024-03-02", user=logged), JOBS[1]))
    site.write("users.csv", f"user,group,cluster\n{typed.title()},FERNS,Birch")
    assert site.read().hours() == {("2024-03", "birch", "ferns"): 11}


def test_names_that_the_records_spell_in_two_ways_stay_apart(site):
    granted(site, f"Orchid,Free,{YEAR},99,core_hours,,yes")
    site.write(LOG, lsf(job(1, "2024-03-02"), job(2, "2024-03-02", group="Orchid")))
    assert totals(site.read(), "charges", "group_name") == [("orchid", 1)]


def test_a_site_keeps_its_own_spelling_of_a_group(site):
    site.write(LOG, lsf(*JOBS))
    site.write("users.csv", "user,group\nrobin,Orchid")
    site.write("corehours.toml", '[aliases]\nFERNS = "Ferns"')
    assert {key[2] for key in site.read().hours()} == {"Orchid", "Ferns"}


def test_settings_and_sheets_match_in_any_case(site):
    factors = [
        'queue = "LONG", times = 2',
        'groups = { customer = "industry" }, times = 3',
        'groups = { group = "Ferns" }, times = 5',
    ]
    granted(site, f"customer=INDUSTRY,Paid,{YEAR},7,money,Birch,yes", factors=factors)
    site.write("groups.csv", "group,customer\nORCHID,Industry")
    site.write(LOG, lsf(*JOBS))
    assert totals(site.read(), "charges", "group_name") == [("ferns", 50), ("orchid", 593)]
    assert objections(site) == ""
    site.write("corehours.toml", card("core_hour = 1", more='internal = [{ user_name = "Robin" }]'))
    assert totals(site.read(), "charges", "group_name") == [("ferns", 10)]


@pytest.mark.parametrize(
    ("name", "text", "meant"),
    [
        ("allocations.csv", f"group,name,from,to,amount,unit,covers\norchd,Paid,{YEAR},5,money,yes", "orchid"),
        ("allocations.csv", f"group,name,from,to,amount,unit,cluster\norchid,A,{YEAR},5,money,brich", "birch"),
        ("groups.csv", "group,monthly_allowance\nfern,100", "ferns"),
        ("groups.csv", "group,customer\nferns,industy\norchid,industry", "industry"),
        ("groups.csv", "group,customer\nferns,industri", "industri"),
        ("users.csv", "user,group\nrobin,frens", "ferns"),
        ("corehours.toml", '[aliases]\norchid = "fernss"', "ferns"),
        ("users.csv", "user,group\nrobbin,ferns", "robin"),
        ("corehours.toml", '[aliases]\norchyd = "ferns"', "orchid"),
        ("corehours.toml", 'internal = [{ queue = "lonng" }]', "long"),
    ],
)
def test_a_near_miss_holds_up_close_until_it_is_acknowledged(site, name, text, meant):
    site.write("corehours.toml", card("core_hour = 1", factors=['groups = { customer = "industry" }, times = 3']))
    site.write(LOG, lsf(*JOBS))
    site.append(name, text)
    said = objections(site)
    assert f"matches nothing; did you mean {meant!r}?" in said
    if meant == "robin":
        site.command("acknowledge", re.search(r"acknowledge (\w+)", said)[1], "--reason", "another person")
        assert objections(site) == ""


def test_numbered_and_short_names_are_no_near_misses():
    assert near_misses(["proj12", "ann", "phsyics", "physic"], ["proj13", "dan", "physics"]) == {
        "phsyics": "physics",
        "physic": "physics",
    }


def test_users_get_no_discount_by_naming_their_own_group(site):
    granted(site, f"*,Free,{YEAR},10,core_hours,,yes")
    site.write("groups.csv", "group\norchid")
    groups = ["orchid", "(internal)", "x1", "x2"]
    site.write(LOG, lsf(*(job(n, "2024-03-02", 10, group=name) for n, name in enumerate(groups, start=1))))
    said = objections(site)
    assert "'wren' typed the group '(internal)'" in said and "users chose the group names 'x1', 'x2'," in said
    site.write("users.csv", "user,group\nwren,orchid")
    assert objections(site) == ""
    assert totals(site, "charges", "group_name") == [("orchid", 30)]


@pytest.mark.parametrize("left", ["", "group,monthly_allowance\n", None])
def test_a_sheet_that_has_lost_its_rows_holds_up_close(site, left):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write(LOG, lsf(*JOBS))
    sheet = site.write("groups.csv", "group,monthly_allowance\norchid,50")
    assert objections(site) == ""
    sheet.unlink() if left is None else sheet.write_text(left)
    assert "groups.csv has no rows, though it had some" in objections(site)


def test_a_refund_under_the_wrong_month_names_the_right_one(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write(LOG, lsf(job(7, "2024-02-28"), *JOBS))
    site.close("2024-02")
    site.write("credits.csv", "month,group,cluster,job_id\n2024-03,orchid,birch,7")
    assert "it was charged to orchid in 2024-02" in objections(site)


def test_erasing_finds_a_login_as_the_sheets_spell_it(site):
    site.write("corehours.toml", card("core_hour = 1"))
    site.write(LOG, lsf(*JOBS))
    site.write("users.csv", "user,group\nRobin,ferns")
    site.write("credits.csv", "month,group,amount,reason\n2024-03,ferns,1,Asked by ROBIN")
    said = site.close("2024-03").run().command("erase", "robin", "--reason", "asked")
    assert "users.csv: where it means robin" in said.out + said.err
    assert not any(b"robin" in path.read_bytes().lower() for path in site.root.glob("closed/*/*"))
    assert site.hours() == {("2024-03", "birch", "ferns"): 110}
    assert "robin" not in site.value("select note from charges where kind = 'credit'").lower()
