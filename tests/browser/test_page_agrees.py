"""Every figure and mark of the page, against those of `corehours report`."""

import shutil
from itertools import product

import pytest

from corehours.archive.forget import forget
from corehours.marks import mark_of_sum, read_marks
from corehours.output.reports import make_report
from corehours.output.rollups import RollupRequest
from corehours.output.selection import Filter
from tests.support.sites import TrialSite

PERIODS = ("month", "quarter", "year", "fiscal-year")
UNNAMED = ("(none)", "(no user named)", "(not in groups.csv)", "", None)
# For each period of a menu, the text of each table by the columns' keys, and of what else is asked for.
READ = """([view, periods, selectors]) => Object.fromEntries(periods.map((period) => {
    history.replaceState(null, "", `#${new URLSearchParams({ ...view, period, "all-shares": "yes" })}`);
    draw();
    const tables = [...document.querySelectorAll("#report table")].map((table) => {
        const keys = [...table.querySelectorAll("th button")].map((each) => each.id.slice(table.id.length + 4));
        const cells = (row) => Object.fromEntries([...row.cells].map((cell, place) => [keys[place], cell.textContent]));
        return [table.id, [...table.querySelectorAll("tbody tr:not(.more)")].map(cells)];
    });
    const texts = selectors.map((each) => [each, [...document.querySelectorAll(each)].map((one) => one.textContent)]);
    return [period, Object.fromEntries([...tables, ...texts])];
}))"""


@pytest.fixture(scope="module")
def site(example, tmp_path_factory):
    """lyra is all estimates, March 2026 is unfinished, and hydra gets a hole."""
    site = TrialSite(tmp_path_factory.mktemp("example"))
    shutil.copytree(example.root, site.root, dirs_exist_ok=True)
    forget(site.site, ["raw/hydra/lsf_acct/lsb.acct.4.gz"], None, undo=False)
    site.run()
    assert site.value("select count(*) from group_hours where is_partial and cluster = 'hydra'")
    return site


@pytest.fixture
def shown(page, site):
    page.goto((site.root / "reports/index.html").as_uri())
    return lambda periods, *selectors, **view: page.evaluate(READ, [view, sorted(periods), selectors])


def report(site, name, period, *by, cluster=None, group=None, measure=None):
    """The rows of a report, by period."""
    frame = make_report(
        site.site, name, Filter(cluster=cluster, group_name=group), RollupRequest(by, period=period, measure=measure)
    )
    periods = {}
    for row in frame.rows:
        periods.setdefault(row[0], []).append(dict(zip(frame.names, row, strict=True)))
    return {name: rows for name, rows in periods.items() if name in site.periods}


@pytest.fixture(autouse=True)
def periods_of_the_page(page, site, shown):
    site.periods = page.evaluate("periods.map((each) => each.id)")


def assert_agrees(text, value, signs, where):
    """To the last digit that the page shows."""
    if value is None:
        assert text in ("–", None), where
        return
    digits = text.lstrip("≥≤≈")
    number = digits.removesuffix("%").replace(",", "")
    assert float(number) == pytest.approx(value, abs=0.5001 * 10 ** -len(number.partition(".")[2])), where
    assert text.removesuffix(digits) == signs, where


def assert_figure(text, row, figure, where):
    assert_agrees(text, row[figure], read_marks(row["marks"]).get(figure, ""), (*where, figure))


def assert_sum(text, rows, figure, where):
    known = [row[figure] for row in rows if row[figure] is not None]
    assert_agrees(text, sum(known) if known else None, mark_of_sum(figure, rows), (*where, figure))


def assert_split_agrees(site, shown, period, by, measure, **scope):
    expected = report(site, "group-hours", period, by.removeprefix("groups."), measure=measure, **scope)
    view = {name: value for name, value in scope.items() if value}
    for name, page in shown(expected, f"#headline-{measure}", by=by, measure=measure, **view).items():
        where = (name, by, scope)
        assert_sum(page[f"#headline-{measure}"][0], expected[name], measure, where)
        rows = {None if row["name"] in UNNAMED else row["name"]: row for row in page.get("shares", ())}
        for row in (row for row in expected[name] if row[measure]):
            value = list(row.values())[1]
            cells = rows.pop(None if value in UNNAMED else value)
            assert_figure(cells[measure], row, measure, (*where, value))
            if by != "cluster" and not scope.get("group"):  # there the page names another whole
                assert_figure(cells.get("share"), row, "share_pct", (*where, value))
        assert all(row.get(measure, "–").lstrip("≥≤≈") in "0–" for key, row in rows.items() if key != "Total"), where


@pytest.mark.long
@pytest.mark.parametrize("period", PERIODS)
def test_every_measure_by_every_split(page, site, shown, period):
    splits, measures = page.evaluate("[splitsOf(null), measures]")
    assert {"groups.department", "user", "gpu_type"} <= {*splits} and "energy_kwh" in measures
    for by, measure in product(splits, measures):
        assert_split_agrees(site, shown, period, by, measure)


@pytest.mark.parametrize("scope", [{"cluster": "hydra"}, {"cluster": "lyra"}, {"group": "genomics"}])
def test_one_cluster_and_one_group(site, shown, scope):
    for period, by in product(("month", "year"), ("user", "queue")):
        assert_split_agrees(site, shown, period, by, "core_hours", **scope)


@pytest.mark.parametrize("period", PERIODS)
def test_utilization_and_equipment(site, shown, period):
    clusters = report(site, "utilization", period)
    pages = shown(clusters, ".cluster:has(.full) h3", ".full")
    for name, rows in clusters.items():
        full = dict(zip(pages[name][".cluster:has(.full) h3"], pages[name][".full"], strict=True))
        for row in rows:
            text = full.get(row["cluster"], "–").removesuffix(" full")
            assert_figure(text, row, "utilization_pct", (name, row["cluster"]))
    for table, by, hours in (("gpus", "gpu_type", "gpu_hours"), ("queues", "queue", "core_hours")):
        figures = {"used": hours, "full": "utilization_pct", "waiting": f"waiting_{hours}"}
        for name, rows in report(site, "utilization", period, by).items():
            expected = {(row["cluster"], row[by]): row for row in rows}
            for cells, (key, figure) in product(pages[name].get(table, ()), figures.items()):
                row = expected[cells["cluster"], None if cells["name"].startswith("(no ") else cells["name"]]
                assert_figure(cells.get(key), row, figure, (name, cells["name"]))


@pytest.mark.parametrize("period", PERIODS)
def test_waiting_work_and_owners(site, shown, period):
    waiting = report(site, "demand", period, "cluster")
    for name, page in shown(waiting, "#what-waited strong").items():
        words = " ".join(page["#what-waited strong"]).split()
        assert_sum(words[0] if words else None, waiting[name], "cores_waiting", (name,))
        if any(row["gpus_waiting"] for row in waiting[name]):
            assert_sum(words[3], waiting[name], "gpus_waiting", (name,))
    owners = report(site, "owner-shares", period)
    for name, page in shown(owners).items():
        (cells,), (row,) = page["owners"], owners[name]
        for key, figure in (("entitled", "entitled_hours"), ("used", "used_hours"), ("share", "used_pct")):
            assert_figure(cells.get(key), row, figure, (name,))
        assert cells.get("balance", "").startswith("Borrows") == ((row["used_pct"] or 0) > 100)


def test_budgets(site, shown):
    frame = make_report(site.site, "budgets", Filter(), RollupRequest())
    rows = [dict(zip(frame.names, row, strict=True)) for row in frame.rows]
    page = shown(["2025"])["2025"]
    assert any(row["marks"] for row in rows)
    expected = {(f"{row['group_name']}: {row['name']}", f"{row['ends_on']:%-d %b %Y}"): row for row in rows}
    for cells in (*page["budgets"], *page["ended"]):
        row = expected.pop((cells["title"], cells["ends"]))
        assert row["has_ended"] == (cells in page["ended"])
        assert_figure(cells["remaining"], row, "remaining", (cells["title"],))
        assert_figure(cells["share"], row, "used_pct", (cells["title"],))
    assert not expected


def test_growth_is_that_of_activity(page, example):
    page.goto(f"{(example.root / 'reports/index.html').as_uri()}#period=2026-02")
    (row,) = example.records("report", "activity", "--period", "month", "--month", "2026-02")
    before, now = page.locator("#since-last-year-table .total .number").all_text_contents()[:2]
    assert (before, now) == tuple(f"≈{row[name]:,.0f}" for name in ("core_hours_year_before", "core_hours"))


@pytest.mark.parametrize("scope", [{}, {"cluster": "cygnus"}, {"group": "genomics"}])
def test_emissions(site, shown, scope):
    for period in ("month", "year"):
        expected = report(site, "emissions", period, "group", **scope)
        for name, page in shown(expected, "#emissions strong", **scope).items():
            assert_sum(page["#emissions strong"][0].split()[0], expected[name], "kg_co2e", (name,))


def test_what_a_hole_does_to_waits_owners_and_statements(site, tmp_path):
    (month,), *_ = site.rows("select month from demand where cluster = 'hydra' and is_partial and month > '2025-01'")
    (waits,) = site.records("report", "demand", "--by", "cluster", "--cluster", "hydra", "--month", month)
    assert read_marks(waits["marks"])["waiting_core_hours"] == "≥≤"
    assert site.value("select count(*) from owner_shares where used_hours > 0 and entitled_hours = 0") == 0
    site.command("statement", "--month", "2026-02", "--group", "climate", "--output", tmp_path)
    assert 'data-before="Left">≤' in (tmp_path / "climate.html").read_text()


def test_a_group_is_shown_what_it_can_draw_on_today(page, site, tmp_path):
    copy = TrialSite(shutil.copytree(site.root, tmp_path / "site"))
    rows = (
        "department=Physics,Award,2025-09-01,2026-08-31,2500000,core_hours,,,",
        "materials,Future,2026-06-01,2026-12-31,1000,gpu_hours,,,",
        "materials,Snapshots,2026-01-01,2026-12-31,500000,core_hours,lyra,,",
    )
    copy.append("allocations.csv", "".join(f"{row}\n" for row in rows))
    assert "Award" in copy.run().command("report", "budgets", "--group", "astrophysics").out
    copy.command("page", "--group", "materials", "--output", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    (left,) = page.locator("#what-is-left li").all_text_contents()  # it left Physics in October
    assert left.startswith("Snapshots on lyra: ≈")
    shown = page.locator("#allocations").text_content()
    assert "materials no longer shares Award." in shown and shown.count("Award") == 1
