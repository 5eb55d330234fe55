"""Storage on the report page, in a real browser."""

from tests.browser.test_page import rows, show
from tests.support.sites import LSF_LOG, job, lsf
from tests.test_storage import HEADER, holding, readings


def test_the_page_has_growth_and_the_largest_owners_and_a_file_system_is_no_cluster(page, site):
    site.write(LSF_LOG, lsf(job(1, "2024-04-05"), job(2, "2024-06-20")))
    assert show(page, site.run()) == [] and page.locator("#storage").count() == 0
    holding(site, readings(quota=4), readings(1.5, "neuro", first="2024-05-01", days=40)).run()
    page.goto("about:blank")
    assert show(page, site, "period=2024-05") == []
    assert "4.50 TiB on average in May 2024 · ▲\xa0+50.0% against Apr 2024" in page.inner_text("#storage")
    assert rows(page, "largest-0") == [["optics", "3.00", "4.00", "3.00"], ["neuro", "1.50", "–", "1.50"]]
    assert "work" not in page.inner_text("#cluster") + page.inner_text("#how-full")
    page.select_option("#period", "2024-Q2")
    page.select_option("#group", "optics")
    assert rows(page, "held-0")[:2] == [["Jun 2024", "≥1.50", "≥2.00", "≥3.00"], ["May 2024", "3.00", "4.00", "3.00"]]


def test_a_site_with_only_storage_has_no_sections_of_hours(page, site):
    assert show(page, holding(site, readings()).run()) == []
    assert page.locator("#report h2").all_text_contents()[0] == "Storage"


def test_a_groups_charges_say_if_their_use_is_a_bound(page, site, tmp_path):
    holding(site, readings())
    site.write("raw/copy/storage_quotas/a.csv", HEADER + readings(days=24))
    site.run().command("page", "--group", "optics", "--output", tmp_path / "optics.html")
    page.goto((tmp_path / "optics.html").as_uri())
    page.select_option("#period", "2024-04")
    assert "an estimate or a bound" in page.inner_text("#bills")
    page.select_option("#period", "2024-05")
    assert "an estimate or a bound" not in page.inner_text("#report")
