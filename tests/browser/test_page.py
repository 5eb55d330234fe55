"""The report page, in a real browser."""

import csv
import shutil
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from corehours.archive.forget import forget
from tests.browser.firefox import firefox_tab
from tests.support.sites import LSF_LOG, TrialSite, job, lsf
from tests.test_reports import HOSTILE
from tests.test_resources import export, record

LONG_NAME = "computational_biophysics_and_structural_biology"
SHOWN = """document.readyState === 'complete' && document.getElementById('shares') ?
    ['cluster', 'period', 'scope', 'shares'].map(id => document.getElementById(id))
        .map(each => each.value ?? each.textContent).join('|') : null"""


@pytest.fixture(scope="module")
def example(example, tmp_path_factory):
    """Without hydra's two newest logs."""
    site = TrialSite(tmp_path_factory.mktemp("example"))
    shutil.copytree(example.root, site.root, dirs_exist_ok=True)
    forget(site.site, ["raw/hydra/lsf_acct/lsb.acct", "raw/hydra/lsf_acct/lsb.acct.1.gz"], None, undo=False)
    site.append("users.csv", f"astro1,{LONG_NAME},,\n")
    return site.run()


def address(site, view=""):
    return f"{(site.root / 'reports/index.html').as_uri()}#{view}"


def show(page, site, view=""):
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.goto(address(site, view))
    return errors


def rows(page, table):
    return [row.locator("td").all_text_contents() for row in page.locator(f"#{table} tbody tr").all()]


def downloaded(page, table):
    with page.expect_download() as download:
        page.click(f"#{table}-csv")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def daily(first, days, **details):
    return [job(n + 1, f"{date.fromisoformat(first) + timedelta(n)}T08:00", **details) for n in range(days)]


def test_a_late_cluster_is_said_at_the_top_and_is_not_compared(page, example):
    errors = show(page, example)
    expect(page.locator("#scope")).to_contain_text("February 2026")
    expect(page.locator("#caveats")).to_contain_text(
        "The records of hydra end on 31 January 2026, so its hours are too low."
    )
    expect(page.locator("#since-before")).to_contain_text("This leaves out hydra")
    expect(page.locator("#made")).to_contain_text("from records up to 20 March 2026")
    page.select_option("#cluster", "lyra")
    expect(page.locator("#caveats")).to_be_hidden()
    page.goto(address(example, "period=2025-06"))
    expect(page.locator("#caveats")).to_contain_text("A running total on orion in June 2025 was reset")
    assert (errors, page.refused) == ([], [])


def test_a_partial_year_and_partial_counts_say_so_and_the_future_is_not_missing(page, example):
    show(page, example, "period=FY2025/26")
    expect(page.locator("#caveats")).to_contain_text("records for 8 of its 12 months")
    expect(page.locator("#headline-jobs + small")).to_have_text("cygnus and hydra only")
    expect(page.locator("#changes")).to_contain_text("Not compared with Aug 2024 – Feb 2025")
    assert {row[0]: row[2] for row in rows(page, "sources")}["vela"] == "100.0%"
    assert {row[0]: row[1][:2] for row in rows(page, "shares")}["neuroscience"] == "≥≈"


def test_a_download_keeps_the_marks(page, example):
    show(page, example, "period=2025-12")
    marks = {row[0]: row[-1] for row in downloaded(page, "shares")}
    assert marks["Group"] == "Marks" and "Core-hours ≈" in marks["genomics"] and "Core-hours" not in marks["climate"]


def test_an_unknown_period_is_said_and_an_unfinished_month_is_said_once(page, example):
    show(page, example, "period=2031-01")
    expect(page.locator("#caveats")).to_contain_text("This page has no period “2031-01”, so it shows February 2026.")
    page.goto(address(example, "period=2026-03"))
    expect(page.locator("#caveats li", has_text="March 2026 is not complete yet")).to_have_count(1)


def test_a_groups_page_says_who_spent_each_running_budget(page, example, tmp_path):
    example.command("page", "--group", "neuroscience", "--output", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    spent = example.rows(
        "select user_name, sum(gpu_hours) from user_hours where group_name = 'neuroscience' and month >= '2025-08' "
        "group by all having sum(gpu_hours) > 0 order by 2 desc"
    )
    table = page.locator("[id^=spenders]").first.get_attribute("id")
    assert [[row[0], row[1].lstrip("≥")] for row in rows(page, table)] == [
        [user, f"{used:,.0f}"] for user, used in spent
    ]


def test_days_are_a_stack_and_a_group_has_a_view_and_keeps_its_colour(page, example):
    show(page, example)
    cygnus = page.locator(".cluster").first
    assert all(cygnus.locator(f"path.{part}").get_attribute("d") for part in ("used", "reserved", "down", "idle"))
    assert [row[0] for row in rows(page, "gpus")] == ["h100", "a100"]
    colour = page.locator("#shares tr", has_text="neuroscience").locator(".swatch").get_attribute("style")
    page.locator("#shares").get_by_role("link", name="neuroscience").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#usage h2")).to_have_text("What neuroscience used")
    assert page.locator("#scope .swatch").get_attribute("style") == colour
    assert [row[0] for row in rows(page, "budgets")] == ["neuroscience: Imaging grant"]
    page.focus("#shares-by-name")
    page.keyboard.press("Enter")
    expect(page.locator("#shares-by-name")).to_be_focused()
    assert [row[0][:6] for row in rows(page, "shares")] == ["neuro1", "neuro2", "Total"]


def assert_the_view_survives_leaving_and_reloading(tab, example):
    """By scripts alone, which is what both browsers' drivers offer."""

    def shown_after(action):
        tab.evaluate(f"setTimeout(() => {{ {action} }})")
        seen = [None]
        while seen[-1] is None or seen[-1] != seen[-2]:
            assert len(seen) < 100
            tab.wait_for_timeout(250)
            seen.append(tab.evaluate(SHOWN))
        return seen[-1]

    def choose(menu, value):
        return shown_after(
            f"const menu = document.getElementById('{menu}'); menu.value = '{value}';"
            "menu.dispatchEvent(new Event('change', {bubbles: true}))"
        )

    tab.goto(address(example))
    default = shown_after("")
    choose("cluster", "lyra")
    choose("period", "2025")
    chosen = shown_after("document.getElementById('shares-by-name').click()")
    assert chosen.startswith("lyra|2025|2025 · lyra|") and "February 2026 · all clusters" in default
    tab.goto((example.root / "reports/").as_uri())
    assert shown_after("history.back()") == shown_after("location.reload()") == chosen
    assert shown_after("history.go(-3)") == default


def test_the_view_is_in_the_address(page, example):
    assert_the_view_survives_leaving_and_reloading(page, example)


def test_the_view_is_in_the_address_in_firefox_too(example, tmp_path):
    with firefox_tab(tmp_path) as tab:
        assert_the_view_survives_leaving_and_reloading(tab, example)


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 688)])
@pytest.mark.parametrize("view", ["", "period=all", f"group={LONG_NAME}"])
def test_nothing_is_cut_on_a_phone_or_on_a4(page, example, media, width, view):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    show(page, example, view)
    overflowing = """[...document.querySelectorAll("main, section, td, th, .headlines > div, .part")]
        .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent.slice(0, 40))"""
    assert (page.evaluate(overflowing), page.evaluate("document.documentElement.scrollWidth")) == ([], width)
    assert page.locator("tfoot, tr.total:not(:last-child)").count() == 0


def test_gaps_rejections_doubles_and_overfullness_say_which_way_they_err(page, site):
    jobs = [*daily("2024-01-01", 10, hours=30), *daily("2024-01-25", 50)]
    site.write(LSF_LOG, lsf(*jobs[:5]) + "1 torn\n" + lsf(*jobs[5:]))
    site.write("raw/lyra/lsf_acct/copy", lsf(*jobs))
    site.write("corehours.toml", "[clusters.hydra]\ncapacity = [{ from = 2024-01-01, cores = 0.1 }]")
    show(page, site.run(), "period=2024-01&cluster=hydra")
    assert sorted(page.locator("#caveats li").all_text_contents()) == [
        "1 record(s) or file(s) of hydra in January 2024 could not be read, so hours may be too low.",
        "There are no records of hydra from 11 January 2024 to 25 January 2024, so its hours may be too low.",
        "hydra and lyra count the same jobs, so hours are too high.",
        "hydra is over 100% full, so its hours are too high or its capacity too low.",
    ]


def test_a_first_partial_month_is_not_growth_and_a_restated_month_says_so(page, site):
    site.write(LSF_LOG, lsf(*daily("2024-01-30", 80)))
    site.close("2024-01").write("raw/hydra/lsf_acct/late", lsf(job(99, "2024-01-31", hours=3)))
    show(page, site.run(), "period=2024-02")
    expect(page.locator("#since-before")).to_contain_text("Not compared with Jan 2024")
    page.select_option("#period", "2024-03")
    expect(page.locator("#since-before")).to_contain_text("from 29.0 to 31.0 (+6.9%)")
    page.select_option("#period", "2024-01")
    expect(page.locator("#caveats")).to_contain_text("restated since it was closed: it has 3.0 more core-hours")
    expect(page.locator("#closed")).to_have_text("January 2024 was closed on 15 January 2027.")


def test_figures_are_rounded_once_and_each_months_own_users_are_named_and_add_up(page, site, monkeypatch):
    monkeypatch.setattr("corehours.pages.figures.MOST_ROWS", 2)
    large = [job(n, "2024-01-05", cores=90_000, user=f"old{n}") for n in (1, 2)]
    small = [
        job(3, "2024-02-05", hours=21935.47 / 100, cores=100, user="new"),
        job(4, "2024-02-05", hours=0.02, user="tiny"),
    ]
    site.write(LSF_LOG, lsf(*large, *small))
    show(page, site.run(), "period=2024-02&group=orchid")
    assert [row[:2] for row in rows(page, "shares")] == [["new", "21,935"], ["(other)", "0.02"], ["Total", "21,935"]]


def test_every_value_of_a_split_is_named_and_an_unnamed_one_is_not_taken_for_zero(page, site, monkeypatch):
    jobs = [
        job(day * 100 + number, f"{date(2024, 1, 1) + timedelta(day)}", cores=size, queue=f"q{number:02}")
        for day in range(0, 90, 2)
        for number in range(1, 41)
        for size in [number if day < 31 else 41 - number]
    ]
    site.write(LSF_LOG, lsf(*jobs))
    view = "period=2024-02&by=queue"
    show(page, site.run(), view)
    assert {row[0]: row[1:3] for row in downloaded(page, "since-before-table")}["q40"] == ["640", "14"]

    monkeypatch.setattr("corehours.pages.figures.MOST_ROWS", 60)
    (site.root / "reports/index.html").unlink()
    site.run()
    page.reload()
    assert {row[0]: row[1:] for row in downloaded(page, "since-before-table")}["q40"] == ["640", "", ""]
    expect(page.locator("#since-before")).to_contain_text("smallest are under")


@pytest.mark.parametrize(("torn", "said"), [(1, "in January 2024 could not be read"), (9, "Not compared")])
def test_a_month_with_rejected_records_is_compared_only_if_they_are_few(page, site, torn, said):
    jobs = [each._replace(number=each.number * 10 + n) for each in daily("2024-01-01", 90) for n in range(4)]
    site.write(LSF_LOG, lsf(*jobs[:9]) + "1 torn\n" * torn + lsf(*jobs[9:]))
    show(page, site.run(), "period=2024-02")
    expect(page.locator("#since-before")).to_contain_text(said)


def test_capacity_and_measures_that_are_known_for_a_part_of_the_time_say_so(page, site):
    days = [date(2024, 1, 1) + timedelta(day) for day in range(91)]
    site.write("corehours.toml", "[clusters.birch]\ncapacity = [{ from = 2024-02-15, cores = 9 }]")
    export(site, *(record(n, f"{day}T01:02:03", joules=3_600_000 * (day.month > 1)) for n, day in enumerate(days, 1)))
    show(page, site.run(), "period=2024-Q1&measure=energy_kwh")
    expect(page.locator("#fullness")).to_contain_text("This leaves out 900 that were used")
    expect(page.locator("#headline-energy_kwh + small")).to_have_text("not recorded in every month")
    page.select_option("#period", "2024-02")
    expect(page.locator("#since-before")).to_contain_text("Not compared")


def test_names_from_logs_stay_text(page, site):
    site.write(LSF_LOG, lsf(*(job(n, "2024-01-05", group=name) for n, name in enumerate(HOSTILE, 1))))
    errors = show(page, site.run())
    assert {row[0] for row in rows(page, "shares")} == {*HOSTILE, "Total"}
    assert not [row for row in downloaded(page, "shares") if row[0].startswith(("=", "+", "-", "@"))]
    page.locator("#shares a").first.click()
    expect(page.locator("#usage h2")).to_contain_text("What ")
    assert (errors, page.refused, page.locator("img").count()) == ([], [], 0)


def test_the_page_of_an_empty_site_says_so(page, site):
    assert show(page, site.run()) == []
    expect(page.locator("#plain")).to_contain_text("No hours")


def test_the_first_screen_answers_five_questions_in_order_and_every_chart_has_a_title_and_an_axis(page, example):
    page.set_viewport_size({"width": 1280, "height": 800})
    show(page, example, "period=2026-01")
    headings = page.locator("#used h2, .answers h2")
    assert [text.split()[1] for text in headings.all_text_contents()] == ["much", "full", "work", "used", "needs"]
    assert all(each.bounding_box()["y"] < 700 for each in headings.all())
    expect(page.locator("#what-waited")).to_contain_text("h100 GPUs on cygnus had no room")
    expect(page.locator("#trends .rise").last).to_contain_text("+")
    assert page.locator("figure").count() == page.locator("figure:has(figcaption):has(.axis, .scale)").count() > 5
    expect(page.locator("#budgets .trouble").first).to_be_visible()
    assert rows(page, "owners")[0][:2] == ["astrophysics", "256 cores of hydra"]


def test_a_late_cluster_is_listed_and_estimates_are_marked_on_a_phone(page, example):
    page.set_viewport_size({"width": 390, "height": 800})
    show(page, example, "measure=gpu_hours")
    assert "period=2026-02" in page.url
    expect(page.locator("#how-full")).to_contain_text("hydrano records yetlyra≈")
    assert not [row for row in rows(page, "shares") if "≈" in row[1]]  # lyra's estimates have no GPUs
    assert rows(page, "shares")[-1][-2] == page.inner_text("#headline-jobs")


def test_an_empty_view_says_so_and_sorting_and_downloads_follow_the_view(page, example):
    show(page, example, "group=climate&cluster=lyra")
    expect(page.locator("#nothing")).to_contain_text("No use is on record for climate")
    page.goto(address(example, "period=2026-01&cluster=cygnus&group=genomics&measure=gpu_hours&sort-shares=core_hours"))
    expect(page.locator("#shares [aria-sort] button")).to_have_text("GPU-hours")
    with page.expect_download() as download:
        page.click("#shares-csv")
    assert download.value.suggested_filename == "shares_2026-01_cygnus_genomics_gpu_hours_by-user.csv"


@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("screen", 390), ("print", 688)])
def test_a_groups_page_and_a_statement_fit_a_desk_a_phone_and_paper(page, example, tmp_path, media, width):
    example.command("page", "--group", "genomics", "--output", tmp_path / "page.html")
    example.command("statement", "--month", "2026-01", "--group", "genomics", "--output", tmp_path)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    for name in ("genomics.html", "page.html"):
        page.goto((tmp_path / name).as_uri())
        assert (errors, page.evaluate("document.documentElement.scrollWidth")) == ([], width)
    for table in ("shares", "shares-queue", "shares-gpu_type", "budgets", "charges", "covered", "wasteful"):
        expect(page.locator(f"#{table}")).to_be_visible()
    assert page.locator("th button:visible").count() == 0 or media == "screen"  # or no heading would be repeated
    query = "select sum(amount) from charges where group_name = 'genomics' and month = '2026-02'"
    assert rows(page, "charges")[0][-1] == f"{example.value(query):,.2f}"


def test_a_nine_digit_total_is_whole_on_paper(page, site):
    site.write(LSF_LOG, lsf(job(1, "2024-01-01", hours=700, cores=900_000)))
    page.set_viewport_size({"width": 688, "height": 800})
    page.emulate_media(media="print")
    show(page, site.run())
    total = page.locator("#headline-core_hours")
    assert total.inner_text() == "630,000,000" and total.evaluate("each => each.scrollWidth <= each.clientWidth")
