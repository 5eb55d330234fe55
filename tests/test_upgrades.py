"""Months that an earlier release closed. Where this one reads their records better, an adjustment says so."""

import shutil

import pyarrow.parquet as pq
import pytest

from tests.support.billing import warnings
from tests.support.sites import LSF_LOG, TESTS, job, lsf
from tests.support.starting import copied, starting_site


@pytest.fixture(scope="module")
def with_gpus(tmp_path_factory):
    """An earlier release closed January and February on this site, and read no GPUs from LSF."""
    with starting_site(tmp_path_factory) as site:
        shutil.copytree(TESTS / "released/closed-with-gpus", site.root, dirs_exist_ok=True)
        return site.run()


def test_gpus_that_an_earlier_release_could_not_read_are_an_adjustment_that_says_so(with_gpus):
    site = with_gpus
    read_now = site.value("select sum(gpu_hours) from group_hours where month < '2024-03' and cluster = 'hydra'")
    adjusted = "from charges where kind = 'adjustment' and month = '2024-03'"
    assert site.rows(f"select cause, sum(gpu_hours) {adjusted} group by all") == [("upgrade", pytest.approx(read_now))]
    assert all("a new release of corehours" in note for (note,) in site.rows(f"select note {adjusted}"))
    assert "a new release of corehours" in site.command("close", "2024-03", "--dry-run", status=1).out
    assert site.value("select sum(amount) from journal") == site.value("select sum(amount) from charge_lines")


def test_an_adjustment_is_not_put_down_to_an_upgrade_where_a_late_job_may_have_caused_it(with_gpus, site):
    copied(with_gpus, site)
    query = "select sum(amount)::double, count(cause) from charges where month = '2024-03' and for_month = '2024-01'"
    (before, _), *_ = site.rows(query)
    site.write(LSF_LOG, lsf(job(999, "2024-01-20", hours=2, cores=20)).replace(".00]", ".00:ngpus_physical=2.00]"))
    assert site.read().rows(query) == [(pytest.approx(before + 3.48, abs=0.011), 0)]


def test_a_corrected_reader_adjusts_a_closed_month_once(site):
    shutil.copytree(TESTS / "released/closed-with-misread-jobs", site.root, dirs_exist_ok=True)
    query = "select cause, sum(core_hours) from charges where kind = 'adjustment' group by all"
    assert site.read().rows(query) == [("upgrade", 39)]
    assert "reads some records differently" in warnings(site)
    assert site.close(site.value("select month from charges where kind = 'adjustment'")).rows(query) == [
        ("upgrade", 39)
    ]
    assert "reads some records differently" not in warnings(site)


def test_months_closed_with_other_columns_are_read_by_name(site):
    shutil.copytree(TESTS / "released/format-1", site.root, dirs_exist_ok=True)
    frozen = site.root / "closed/2024-01/group_hours.parquet"
    rows = pq.read_table(frozen).drop_columns("cpu_hours")
    frozen.unlink()
    pq.write_table(rows.select(rows.column_names[::-1]), frozen)

    site.close("2024-02")

    history = site.rows(
        f"select month, sum(core_hours) from '{site.root}/closed/2024-02/history.parquet' group by 1 order by 1"
    )
    assert history == site.rows("select month, sum(core_hours) from issued_group_hours group by 1 order by 1")
    assert history[0] == ("2024-01", sum(rows["core_hours"].to_pylist()))
