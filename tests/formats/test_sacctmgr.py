"""Slurm's events, reservations and associations."""

import pytest

from corehours.formats.slurm_reservations.hostlist import expand
from scripts.invented import at
from tests.support.sites import REAL, parse_bytes

FOLDER = REAL / "slurm/capacity"
EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|StateRaw|TRES|Reason\n"
RESERVATIONS = "Cluster|Name|ID|TimeStart|TimeEnd|Flags|NodeName|Assocs|TRES|UnusedWall\n"
STAMP = "2026-05-12T00:00:00+00:00"


def parse(name, data, zone="Europe/Berlin", **more):
    data = (FOLDER / data).read_bytes() if "\n" not in data and data else data.encode()
    return parse_bytes(f"slurm_{name}", data, zone, STAMP if name == "associations" else "", **more)


def rows(parsed, *names):
    return [tuple(row[name] for name in names) for row in parsed.records.to_pylist()]


def problems(parsed):
    return [(problem.line, problem.message) for problem in parsed.problems]


def test_real_events_have_their_kinds():
    parsed = parse("events", "events.psv")
    assert rows(parsed, "node", "state", "kind", "cores", "gpus", "typed_gpus") == [
        (None, None, "installed", 70, 3, "a100=2"),
        ("c03", "DRAIN", "down", 8, None, None),
        ("c04", "DOWN", "down", 8, None, None),
        ("c04", "DOWN$", None, 8, None, None),
        ("c06", "DOWN*", "down", 8, None, None),
        ("f01", "FUTR", "planned_down", 8, None, None),
    ]
    assert [end is None for (end,) in rows(parsed, "ended_at")] == [True, True, False, True, True, True]


def test_local_times_and_epoch_seconds_give_the_same_events():
    names = ("slurm_cluster", "node", "started_at", "ended_at", "kind", "reason", "cores", "gpus", "typed_gpus")
    local, epoch = (rows(parse("events", name), *names) for name in ("centre_events.psv", "centre_events_epoch.psv"))
    assert (len(local), local) == (27, epoch)
    assert "memory errors | DIMM 3" in [row[5] for row in local]


@pytest.mark.parametrize(
    ("node", "state", "raw", "kind"),
    [
        ("", "DOWN", "1", "down"),
        ("c1", "IDLE~", "", "asleep"),
        ("c1", "IDLE~", str(0x1082), "planned_down"),
        ("c1", "DRAIN~", "", "planned_down"),
        ("c1", "DOWN*", str(0x1801), "planned_down"),
        ("c1", "MAINT*", "", None),
        ("c1", "DRAIN*", str(0x8A02), None),
    ],
)
def test_an_events_flags_decide_its_kind(node, state, raw, kind):
    parsed = parse("events", f"{EVENTS}b|{node}|1770000000|1770000060|{state}|{raw}|cpu=2K|why\n")
    assert rows(parsed, "node", "kind", "cores") == [(node or None, kind, 2048)]


def test_an_event_may_end_in_the_second_pass_of_a_repeated_hour():
    parsed = parse("events", f"{EVENTS}b|c1|2026-10-25T02:50:00|2026-10-25T02:10:00|DOWN|1|cpu=2|\n")
    assert [(end - start).seconds for start, end in rows(parsed, "started_at", "ended_at")] == [1200]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b|c2|17700", "header's fields"),
        ("b|c2|soon|Unknown|DOWN|1|cpu=2|", "TimeStart"),
        ("b|c2|1770000000||DOWN|1|cpu=2|", "TimeEnd"),
        ("b|c2|1770000060|1770000000|DOWN|1|cpu=2|", "before TimeStart"),
        ("b|c2|1770000000|Unknown|DOWN|1|cpu=two|", "no count of CPUs"),
        ("b|c2|1970000000|Unknown|DOWN|1|cpu=2|", "future"),
    ],
)
def test_a_damaged_event_is_rejected_alone(line, cause):
    sound = "b|c1|1770000000|Unknown|DOWN|1|cpu=2|\n"
    parsed = parse("events", f"{EVENTS}{sound}{line}\n{sound}")
    ((number, message),) = problems(parsed)
    assert (rows(parsed, "source_line"), number, cause in message) == ([(2,), (4,)], 3, True)


def test_events_with_no_tres_are_kept_with_one_warning():
    parsed = parse("events", EVENTS + "b|c1|1770000000|Unknown|DOWN|1||\n" * 2)
    assert (rows(parsed, "cores"), [each.severity for each in parsed.problems]) == ([(None,), (None,)], ["warning"])


def test_joined_exports_each_have_their_own_columns():
    names = ("centre_events.psv", "centre_events_default.psv", "events.psv")
    parsed = parse("events", "".join((FOLDER / name).read_text() for name in names))
    assert ([line for line, _ in problems(parsed)], len(parsed.records)) == ([29], 33)


def test_a_last_line_without_its_newline_is_read_under_the_header(site):
    site.write("raw/c/slurm_events/a", (FOLDER / "events.psv").read_text().replace("\n", "\r\n").rstrip())
    assert (site.read().problems(), site.value("select count(*) from slurm_events")) == ([], 6)


@pytest.mark.parametrize(
    ("name", "file", "cause", "column"),
    [
        ("events", "centre_events_default.psv", "lacks TRES", "TRES"),
        ("events", "events_fixed_width.txt", "fixed-width", "TRES"),
        ("reservations", "centre_reservations_default.psv", "lacks Flags", "Flags"),
        ("associations", "associations_default.psv", "lacks ParentName", "ParentName"),
    ],
)
def test_an_export_that_lacks_a_column_is_refused_with_the_command(site, name, file, cause, column):
    said, _, command = site.command("add", FOLDER / file, "--cluster", "c", status=1).err.partition("export with")
    assert (cause in said, f"sacctmgr -P show {name}" in command, f",{column}," in command) == (True, True, True)


def test_real_reservations():
    names = ("name", "reservation_id", "is_maintenance", "ignores_jobs", "nodes", "association_ids", "cores", "gpus")
    assert rows(parse("reservations", "reservations.psv"), *names) == [
        ("course", 2, False, False, ["c05"], [4], 8, None),
        ("firmware", 1, True, True, ["c04"], [2, 6], 8, None),
    ]
    start, nodes = rows(parse("reservations", "centre_reservations.psv"), "starts_at", "nodes")[1]
    assert (start.timestamp(), len(nodes), nodes[9:11]) == (at("2026-04-11T04:00"), 13, ["c10", "g01"])


def test_reservations_in_the_future_of_licenses_or_that_shut_users_out_are_read():
    lines = (
        "b|a|b|7|1970000000|1980000000|DAILY|c1|-5,-6|cpu=8|0\nb|lic|8|1770000000|1780000000|ANY_NODES||3|license/x=1|0"
    )
    parsed = parse("reservations", RESERVATIONS + lines)
    assert rows(parsed, "name", "association_ids", "cores") == [("a|b", [], 8), ("lic", [3], None)]


@pytest.mark.parametrize(
    ("hostlist", "nodes"),
    [
        ("c[08-10,2],login", ["c08", "c09", "c10", "c2", "login"]),
        ("r[1-2]n[9-10]-ib", ["r1n9-ib", "r1n10-ib", "r2n9-ib", "r2n10-ib"]),
        ("c[1-999999999]", None),
        ("c[1-999]d[1-999]", None),
        ("c[5-1]", None),
        ("c[01-", None),
    ],
)
def test_lists_of_nodes_are_expanded_within_a_limit(hostlist, nodes):
    assert expand(hostlist) == nodes
    parsed = parse("reservations", f"{RESERVATIONS}b|r|1|1770000000|1780000000||{hostlist}|3|cpu=8|0\n")
    assert (rows(parsed, "nodes"), len(parsed.problems)) == (([(nodes,)], 0) if nodes else ([], 1))


def test_associations_are_a_snapshot_of_the_tree():
    parsed = parse("associations", "centre_associations.psv")
    found = rows(parsed, "association_id", "account", "parent_account", "user_name")
    assert {(1, "root", None, None), (8, "lattice", "physics", None), (12, "lattice", None, "u02")} < set(found)
    assert (len(found), parsed.summary.covers) == (22, [(at("2026-05-12"), at("2026-05-12"))])


@pytest.mark.parametrize("size", [0, 35, 100])
def test_associations_that_are_cut_off_are_rejected_whole(size):
    parsed = parse("associations", (FOLDER / "centre_associations.psv").read_text()[:size])
    assert (len(parsed.records), len(parsed.problems), parsed.summary.covers) == (0, 1, [])
