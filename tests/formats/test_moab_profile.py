import random

import pytest

from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import parse_bytes

MOAB = Ledgers("moab_profile")
APRIL = 1711929600


def profile(tpsd="3600.00*2", name="optics", kind="group", first=APRIL, count=2, seconds=1800, **lists):
    attributes = "".join(f' {key}="{value}"' for key, value in ({"TPSD": tpsd} | lists).items() if value)
    times = f'SpecDuration="{seconds}" StartTime="{first},{first + (count - 1) * seconds}"'
    return f'<{kind} ID="{name}"><Profile {times}{attributes}></Profile></{kind}>'


def document(*elements):
    return f"<Data>{''.join(elements)}</Data>\n"


def parse(text):
    return parse_bytes("moab_profile", text.encode())


def hours(ledger):
    return pytest.approx(ledger.hours())


def test_lists_are_lined_up_and_never_expanded():
    parsed = parse(document(profile("0*99998,5.00,5.00", count=100000, first=10**9, IC="0*99999,60")))
    rows = parsed.records.select(["intervals", "tpsd", "ic", "tpc"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [(99998, 0, 0, None), (1, 5, 0, None), (1, 5, 60, None)]
    assert parsed.summary.covers == [(10**9 + 1800 * 99998, 10**9 + 1800 * 100000)]  # Moab has lost the rest


def test_profiles_with_no_data_and_other_elements_are_ignored():
    empty = '<group ID="x"><Profile Count="0" SpecDuration="1800"/></group>'
    parsed = parse(document(empty, profile(kind="node"), profile()))
    assert (len(parsed.records), parsed.summary.ignored, parsed.problems) == (1, 2, [])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (profile("1.00*3", count=48), "has 3 values where StartTime and SpecDuration imply 48"),
        (profile(IC="60"), "IC has 1 values"),
        (profile("-1.00,2.00"), "neither"),
        (profile("0*2000000", count=2000000), "limit"),
        (profile(seconds=0), "SpecDuration"),
        (profile(first=0), "1990"),
        (profile(name=""), "no ID"),
        (profile(name="a&b"), "damaged"),
        (profile()[:50], "damaged"),
    ],
)
def test_a_bad_profile_costs_no_other(bad, cause):
    parsed = parse(document(profile(name="a"), "\n", bad, "\n", profile(name="b")))
    (problem,) = parsed.problems
    assert (problem.line, problem.severity) == (2, "rejected") and cause in problem.message
    assert parsed.records["credential"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<Data><stats TPSD="1.0"></stats><sys UPP="3"></sys></Data>', "showstats"),
        ('<Data><group ID="a"><stats TPSD="1.0"/></group></Data>', "showstats"),
        ("0*4831\n17719.20\n", "bare list"),
        ("ERROR: cannot connect to server\n", "no Moab profile"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>\n' + document(profile(name="&b;")), "entities"),
        (document(profile(), "<a>" * 40), "deeper"),
    ],
)
def test_other_layouts_are_refused_by_name(text, cause):
    parsed = parse(text)
    assert [cause in problem.message for problem in parsed.problems] == [True]
    assert not parsed.summary.covers


def test_a_cut_between_credentials_is_reported():
    parsed = parse("<Data>" + profile())
    assert len(parsed.records) == 1 and "cut off" in parsed.problems[0].message


@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_never_crashes_or_passes_unseen(seed):
    text, chance = document(*(profile(name=name) for name in "abc")), random.Random(seed)
    for _ in range(60):
        at = chance.randrange(len(text))
        parsed = parse(text[:at] + chance.choice('<>&"*, x\0') + text[at + chance.choice([0, 1, 9999]) :])
        assert parsed.problems or len(parsed.records) == 3


MARCH = document(profile("3600.00*2,0", first=APRIL - 3600, count=3))


@MOAB.given(f"<?xml version='1.0'?>\n{MARCH}\n<?xml version='1.0'?>\n{document(profile())}{MARCH.strip()}")
def test_joined_extracts_count_an_interval_once(ledger):
    assert hours(ledger) == {("2024-03", "optics"): 2, ("2024-04", "optics"): 2}
    assert not ledger.problems()


@MOAB.given(document(profile(first=APRIL - 900)))
def test_an_interval_is_cut_at_the_months_end(ledger):
    assert hours(ledger) == {("2024-03", "optics"): 0.5, ("2024-04", "optics"): 1.5}


@MOAB.given(document(profile("3600.00,0"), profile("1800.00*4", name="ada", kind="user", count=4, seconds=900)))
def test_one_credential_type_counts_even_where_it_is_zero(ledger):
    assert hours(ledger) == {("2024-04", "optics"): 1}
    (message,) = ledger.messages()
    assert "user profiles hold 2.0 core-hours" in message


@MOAB.given(document(profile(), profile("3600.00*4", name="grant", kind="acct", first=APRIL - 3600, count=4)))
def test_another_type_counts_where_the_preferred_has_no_profile(ledger):
    assert hours(ledger) == {("2024-03", "grant"): 2, ("2024-04", "optics"): 2}


def test_group_by_chooses_the_type(site):
    site.write("corehours.toml", '[clusters.c]\ngroup_by = ["account"]\n')
    site.write("raw/c/moab_profile/a.xml", document(profile(), profile(name="grant", kind="acct")))
    assert hours(site.read()) == {("2024-04", "c", "grant"): 2}


@MOAB.given(document(profile()), document(profile(first=APRIL + 900)))
def test_intervals_out_of_step_count_each_instant_once(ledger):
    assert hours(ledger) == {("2024-04", "optics"): 2.5}
    assert "overlap" in ledger.messages()[0]


@MOAB.given(document(profile(kind="qos", name="high")))
def test_a_qos_profile_gives_that_dimension(ledger):
    assert ledger.rows("select qos, sum(core_seconds) from usage group by all") == [("high", 7200)]


@pytest.mark.parametrize("stated", [[], ["--format", "moab_profile"], ["--format", "pbs_acct"]])
def test_an_event_log_is_refused_with_the_exact_source(site, stated):
    log = site.write("events.Tue_Mar_05_2024", "10:15:02 1709633702:41 job      812   JOBEND   1 8 wren orchid 3600\n")
    assert "accounting files (pbs_acct)" in site.command("add", log, "--cluster", "c", *stated, status=1).err
