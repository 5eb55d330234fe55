import random
from datetime import UTC, datetime

import pytest

from corehours.archive import stamps
from corehours.formats.htcondor_userprio.reader import FORMAT
from tests.support.clusters import SharedSite
from tests.support.ledgers import Ledgers
from tests.support.matrices import matrix
from tests.support.sites import REAL, parse_bytes

TOTALS, SITE = Ledgers(FORMAT.name), SharedSite()
FILES = REAL / "htcondor" / "userprio"
STAMP = "2026-12-25T120000Z"
HOUR = 3600


def at(day):
    return int(datetime.fromisoformat(f"2024-{day}").replace(tzinfo=UTC).timestamp())


LONG_AGO = at("01-01") - 90 * 24 * HOUR


def real(pattern):
    (path,) = FILES.glob(pattern)
    return path.read_bytes()


def parse(data):
    return parse_bytes(FORMAT.name, data, stamp=stamps.stamp_of(STAMP, 0) if FORMAT.needs_stamp(data) else "")


def rows(data):
    return parse(data).records.drop_columns(["source_line"]).to_pylist()


def messages(parsed, severity):
    return [problem.message for problem in parsed.problems if problem.severity == severity]


def attributes(name, total):
    """A total is in hours, or is hours and the day they began."""
    hours, begin = (total[0], at(total[1])) if isinstance(total, tuple) else (total, LONG_AGO)
    return {
        "Name": f'"{name}@example.org"' if "." in name else f'"{name}"',
        "AccountingGroup": '"bio"',
        "BeginUsageTime": begin,
        "WeightedAccumulatedUsage": hours * HOUR,
    }


def numbered(day, totals):
    lines = [f"LastUpdate = {at(day)}", f"NumSubmittors = {len(totals)}"]
    for number, each in enumerate(totals.items(), start=1):
        lines += [f"{key}{number} = {value}" for key, value in attributes(*each).items()]
    return "\n".join(sorted(lines)) + "\n"


def collector(*records):
    blocks = (
        attributes(name, total) | {"MyType": '"Accounting"', "LastUpdate": at(day)} for name, total, day in records
    )
    return "".join("".join(f"{key} = {value}\n" for key, value in block.items()) + "\n" for block in blocks)


def listings(snapshots):
    return {f"{day}.txt": numbered(day, totals) for day, totals in snapshots.items()}


def add(site, snapshots):
    for name, text in listings(snapshots).items():
        site.write(f"raw/pool/htcondor_userprio/{name}", text)
    return site.read()


def hours(ledger):
    found = ledger.rows("select month[6:], user_name, sum(core_seconds) / 3600 from usage group by all")
    return pytest.approx({(month, user): total for month, user, total in found if total})


@pytest.mark.parametrize("path", sorted(FILES.glob("*.txt")), ids=lambda path: path.name)
def test_real_output_is_read_or_refused(path):
    data = path.read_bytes()
    parsed = parse(data)
    assert FORMAT.begins_at(data) is not None
    if "table" in path.name:
        assert "condor_userprio -l -allusers" in messages(parsed, "rejected")[0]
        return
    assert len(parsed.records) == data.count(b"\nName")
    assert len(parsed.summary.covers) == 1
    assert [problem.severity for problem in parsed.problems] == ["warning"] * ("collector" in path.name)
    shape = next(word for word in ("collector", "direct", "modular", "") if word in path.name) or "numbered"
    assert set(parsed.records["shape"].to_pylist()) == {shape}
    assert set(parsed.records["is_rollup"].to_pylist()) == {"rollup" in path.name}


@pytest.mark.parametrize("pattern", ["03*.long.txt", "03*.modular.txt"])
def test_names_split_into_group_and_user(pattern):
    found = rows(real(pattern))
    assert {(row["account"], row["user_name"]) for row in found} >= {
        ("group_chem", "carol.smith"),
        ("group_chem", "gina"),
        ("group_physics", "atlas.ivan"),
        ("group_physics.cms", "j.doe"),
        ("group_physics.cms", None),
        ("<none>", "group_typo.frank"),
        ("<none>", "nice-user.dana"),
    }
    assert sum(row["weighted_accumulated_usage_seconds"] for row in found if not row["is_group"]) == 1164


def test_old_layout_finds_the_deepest_listed_group():
    data = real("10*.long.txt")
    old = b"".join(line for line in data.splitlines(True) if b"AccountingGroup" not in line)
    keys = ("name", "is_group", "account", "user_name")
    assert [[row[key] for key in keys] for row in rows(old)] == [[row[key] for key in keys] for row in rows(data)]
    assert "DedicatedScheduler@dana" in {row["user_name"] for row in rows(old)}


def test_unknown_attributes_are_kept():
    extra = b'Mood2 = "fine"\nConcurrencyLimit_db2 = 3.0\n'
    found = rows(real("00*.long.txt") + extra)
    assert [row["other_attributes"] for row in found[:3]] == [
        [("ConcurrencyLimit_db2", "3.0")],
        [("Mood", '"fine"')],
        [],
    ]


@pytest.mark.parametrize("pattern", ["03*.long.txt", "03*.modular.txt", "03*.collector.txt", "12*.direct.txt"])
def test_saving_habits_change_nothing(pattern):
    data = real(pattern)
    for variant in (data.strip(), b"\n\n" + data + b"\n\n", b"Welcome\n$ condor_userprio -l\n" + data):
        assert rows(variant.replace(b"\n", b"\r\n")) == rows(data)
    assert rows(data + data) == rows(2 * (data.strip() + b"\n")) == 2 * rows(data)


def test_appended_snapshots_are_separate_in_any_shape_and_order():
    parts = [real("02*.long.txt"), real("03*.long.txt"), real("07*.collector.txt"), real("12*.long.txt")]
    backwards = [b"".join(part.splitlines(True)[::-1]) for part in parts[:2]]
    for each in (parts, backwards):
        data = b"".join(each)
        assert rows(data) == [row for part in each for row in rows(part)]
        assert FORMAT.boundary(data, b"") == len(data) - len(each[-1])
    assert FORMAT.boundary(parts[2], b"") == FORMAT.boundary(2 * real("03*.modular.txt"), b"") == 0


def test_newcomer_at_the_head_of_an_appended_listing_belongs_to_it():
    first = collector(("<none>", 1, "01-01"), ("bio.ann", 1, "01-01"))
    second = collector(("bio.new", 1, "01-02"), ("<none>", 2, "01-02"))
    assert rows((first + second).encode()) == rows(first.encode()) + rows(second.encode())


def test_timeless_snapshots_in_one_file_take_their_latest_usage():
    parsed = parse(real("02*.modular.txt") + real("03*.modular.txt"))
    assert parsed.summary.covers[1] == (1798198617, 1798198617)
    assert len(messages(parsed, "warning")) == 2


def test_large_numbered_listing_needs_no_stamp():
    assert not FORMAT.needs_stamp(real("03*.long.txt")[:200])


@pytest.mark.parametrize("marker", [b"LastUpdate", b"Name5", b"WeightedAccumulatedUsage5"])
def test_cut_off_snapshot_is_rejected_whole(marker):
    data = real("02*.long.txt")
    parsed = parse(data[: data.index(marker)] + real("03*.long.txt"))
    assert (len(parsed.records), len(parsed.summary.covers)) == (16, 1)
    assert "cut off" in messages(parsed, "rejected")[0]


@pytest.mark.parametrize("name", [b"\nBeginUsageTime", b"\nWeightedAccumulatedUsage", b"\nName"])
@pytest.mark.parametrize("damage", [b"%b = x", b"%b?= "])
def test_damaged_record_costs_only_itself(name, damage):
    parsed = parse(real("03*.modular.txt").replace(name + b" = ", damage % name, 1))
    assert len(parsed.records) == 15
    assert messages(parsed, "rejected")


@pytest.mark.parametrize("seed", matrix(range(1, 6)))
def test_damage_never_crashes(seed):
    chance = random.Random(seed)
    whole = [real(pattern) for pattern in ("02*.long.txt", "02*.modular.txt", "10*.collector.txt")]
    for _ in range(30):
        data = bytearray(
            chance.choice(whole)[: chance.randrange(6000)] + chance.choice(whole)[chance.randrange(6000) :]
        )
        for _ in range(chance.randrange(20) if data else 0):
            data[chance.randrange(len(data))] = chance.choice(b'\n"=.@ 09\xe9*')
        parse(bytes(data)).records.validate(full=True)
        assert 0 <= FORMAT.boundary(bytes(data), b"") <= len(data)


def test_excerpt_gathers_a_scattered_record():
    lines = real("03*.long.txt").decode().splitlines()
    found = FORMAT.excerpt(lines, lines.index('Name2 = "group_chem"'))
    assert "AccumulatedUsage2 = 84.0" in found
    assert all("2 = " in line for line in found)


def test_late_snapshot_moves_hours_between_months(site):
    add(site, {"01-31": {"bio.ann": 0}, "02-02": {"bio.ann": 100}})
    assert hours(site) == {("01", "ann"): 50, ("02", "ann"): 50}
    add(site, {"02-01": {"bio.ann": 10}})
    assert hours(site) == {("01", "ann"): 10, ("02", "ann"): 90}
    assert site.rows("select group_name, user_name, core_hours from htcondor_lifetime_hours") == [("bio", "ann", 100)]


@TOTALS.given(listings({"01-31": {"bio": 10, "bio.ann": 10}, "02-02": {"bio": 50, "bio.ann": (30, "02-01")}}))
def test_reset_to_a_higher_total(ledger):
    assert hours(ledger) == {("02", "ann"): 30, ("01", None): 5, ("02", None): 5}
    assert "was reset" in ledger.messages()[0]


@TOTALS.given(
    listings({"01-20": {"bio": 10, "bio.ann": 10}, "02-01": {"bio": 17}, "03-05": {"bio": 20, "bio.ann": (3, "03-02")}})
)
def test_deleted_user_leaves_hours_to_the_group_and_starts_again(ledger):
    assert hours(ledger) == {("01", None): 7, ("03", "ann"): 3}


@TOTALS.given(
    listings({"01-01": {"bio": 10, "bio.ann": 10}}),
    listings({"01-20": {"bio": 15}, "02-10": {"bio": 15}, "03-10": {"bio": 15}}),
    listings({"04-10": {"bio": 22, "bio.ann": 22}}),
)
def test_submitter_missing_for_months_is_not_counted_twice(ledger):
    assert sum(ledger.hours().values()) == pytest.approx(12)


@TOTALS.given(
    listings(
        {
            "01-01": {"bio": 20, "bio.ann": 10, "bio.bo": 10},
            "01-20": {"bio": 25, "bio.bo": 10},
            "02-10": {"bio": 30, "bio.bo": (1, "02-05")},
            "03-10": {"bio": 34, "bio.ann": 23, "bio.bo": (1, "02-05")},
        }
    )
)
def test_return_in_the_month_of_another_reset_is_not_counted_twice(ledger):
    assert sum(ledger.hours().values()) == pytest.approx(14)


def jumping(cores, jump):
    """On a site, since the capacity comes from its configuration."""
    totals = {"01-31": {"bio.ann": 1}, "02-01": {"bio.ann": 1 + jump}, "02-02": {"bio.ann": 3.001 + jump}}
    files = {f"htcondor_userprio/{name}": text for name, text in listings(totals).items()}
    return SITE.of(files, settings=f"capacity = [{{ from = 2024-01-01, cores = {cores} }}]" if cores else ""), jump


@pytest.mark.parametrize(
    ("cluster", "jump", "is_edit"),
    [(*jumping(10, 470), False), (*jumping(10, 490), True), (*jumping(0, 490), False), (*jumping(0, 5e7), True)],
)
def test_jump_beyond_twice_the_capacity_is_an_edit(cluster, jump, is_edit):
    assert hours(cluster) == {("02", "ann"): 2.001} | ({} if is_edit else {("01", "ann"): jump})
    assert [severity for severity, *_ in cluster.problems()] == ["rejected"] * is_edit


@TOTALS.given(listings({"01-30": {"bio.ann": 10}, "01-31": {"bio.ann": 4}}))
def test_fall_without_a_reset_gives_no_hours(ledger):
    assert hours(ledger) == {}
    assert "fell" in ledger.messages()[0]


@TOTALS.given(
    listings({"01-31": {"bio.old": 2**20, "bio.new": 2**20 + 0.01}}),
    listings({"02-01": {"bio.old": 2**20 + 64, "bio.new": 2**20 + 64.01}}),
)
def test_32_bit_totals_are_estimates(ledger):
    assert ledger.rows("select user_name, is_estimate from usage order by 1") == [("new", False), ("old", True)]
    assert ["32-bit" in message for message in ledger.messages()] == [True]


@TOTALS.given(
    collector(("bio", 0, "01-30"), ("bio.ann", 0, "01-30")),
    collector(("bio", 0, "02-02"), ("bio.ann", 0, "01-30")),
    collector(("bio", 0, "02-03"), ("bio.ann", 40, "02-03")),
)
def test_stale_collector_record_is_spread_from_its_own_time(ledger):
    assert hours(ledger) == {("01", "ann"): 20, ("02", "ann"): 20}


def test_growing_file_counts_each_interval_once(site):
    name = "raw/pool/htcondor_userprio/log"
    last = numbered("02-02", {"bio.ann": 9})
    site.write(name, numbered("01-31", {"bio.ann": 1}) + numbered("02-01", {"bio.ann": 4}) + last[:50])
    assert hours(site.read()) == {("01", "ann"): 3}
    site.append(name, last[50:])
    assert hours(site.read()) == {("01", "ann"): 3, ("02", "ann"): 5}
    assert site.problems() == []


FULL = listings({"01-10": {"bio.ann": 1}, "01-20": {"bio.ann": 5}, "02-10": {"bio.ann": 6}})
STALE = collector(("bio", 0, "01-31"), ("bio.ann", 1, "01-10"))
LACKING = collector(("bio", 0, "01-31"), ("bio.ann", 1, "01-31")).replace("WeightedAccumulatedUsage = 3600\n", "")


@pytest.mark.parametrize("ledger", [TOTALS.of(FULL, STALE), TOTALS.of(FULL, LACKING)], ids=["stale", "lacking"])
def test_collector_listing_between_full_ones_adds_nothing(ledger):
    assert sum(ledger.hours().values()) == pytest.approx(5)


def holding(weight):
    """Listings of a user who holds two slots of this weight in all."""
    held = f"ResourcesUsed1 = 2\nWeightedResourcesUsed1 = {weight}\n"
    return {name: text + held for name, text in listings({"03-01": {"bio.ana": 1}, "03-02": {"bio.ana": 9}}).items()}


@pytest.mark.parametrize(
    ("ledger", "is_doubted"), [(TOTALS.of(holding(weight)), weight != 8) for weight in (8, 2.5, 1)]
)
def test_a_weight_that_is_no_count_of_cores_gives_estimates(ledger, is_doubted):
    assert ledger.rows("select core_seconds / 3600, is_estimate from usage") == [(8, is_doubted)]
    assert ledger.rows("select code from problems") == [("weight_not_cores",)] * is_doubted
