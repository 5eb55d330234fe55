"""Files made from SQL."""

import re

import duckdb
import pandas
import pytest

from assets.errors import Failure
from assets.engine.sql import script
from assets.engine.builds import Build, Limits, update
from assets.engine.builds import opened as opened_build
from assets.engine.database import Files, Rows, connect, opened
from assets.engine.files import read_footer
from assets.engine.tables import INSTANT, INTEGER, NUMBER, TEXT, TEXTS, Table, integers, texts
from assets.engine.workers import local_workers

COUNTED = Table("counted", "reports", "a number", (*integers(number="It."), *texts(remark="On it.")))
COUNTDOWN = "select range::int as number from range(200000) order by number desc"


@pytest.fixture
def build(tmp_path):
    def from_query(query, memory_bytes=300_000_000, **notes):
        with local_workers(2) as workers:
            builds = [Build(COUNTED, "all", [("numbers", query)], notes=notes)]
            update(tmp_path, builds, workers, Limits(memory_bytes, tmp_path / "spill"))
        return (tmp_path / "all.parquet").stat().st_mtime_ns

    return from_query


@pytest.mark.parametrize("most_in_arrow", [1000, 400_000])
def test_a_file_has_its_querys_order_and_notes_and_any_reader_opens_it(build, tmp_path, monkeypatch, most_in_arrow):
    monkeypatch.setattr("assets.engine.builds.MOST_ROWS_IN_ARROW", most_in_arrow)
    build(COUNTDOWN, total="select sum(number) as total from result")

    path = tmp_path / "all.parquet"
    assert (read_footer(path)["rows"], read_footer(path)["total"]) == (200_000, [{"total": sum(range(200_000))}])
    assert pandas.read_parquet(path)["number"].tolist() == list(range(199_999, -1, -1))
    assert duckdb.read_parquet(str(path)).limit(1).fetchall() == [(199_999, None)]


def test_only_a_changed_query_builds_again(build):
    first, again, changed = map(build, (COUNTDOWN, COUNTDOWN, "select 1 as number"))
    assert first == again != changed


def test_a_query_that_fails_midway_leaves_the_file_as_it_was(build, tmp_path):
    build("select 1 as number")
    with pytest.raises(duckdb.Error, match="midway"):
        build("select case when range < 3e6 then range else error('midway') end as number from range(4000000)")
    assert read_footer(tmp_path / "all.parquet")["rows"] == 1


def test_a_column_that_is_not_declared_is_not_dropped_in_silence(build):
    with pytest.raises(ValueError, match="nmuber"):
        build("select 1 as nmuber")


def test_the_note_on_jobs_counts_keys_that_repeat():
    with connect() as database:
        rows = "('a', '1', 7), ('a', '1', 7), ('a', '2', 7), ('b', '1', 7), ('a', '3', 8)"
        database.execute(f"create table result as from (values {rows}) as given (cluster, job_id, run_id)")
        assert database.execute(script("usage/job_repeats")).fetchall() == [(1,)]


def test_too_little_memory_names_the_setting(build):
    with pytest.raises(Failure, match="counted all is too large to build in `memory_per_worker`"):
        build("select len(list(range)) as number from range(50000000)", memory_bytes=20_000_000)


def test_rows_from_python_arrive_whole_and_in_order():
    types = {"name": TEXT, "names": TEXTS, "seen_at": INSTANT, "share": NUMBER}
    rows = [('o\'brien "?" \\ é', ["a", "b"], 1.5, 0.1), (None, None, None, None), ("", [], 0, -1e-300)]
    with opened({"given": Rows(types, rows)}) as database:
        assert database.execute("select name, names, epoch(seen_at), share from given").fetchall() == rows


def test_a_join_hashes_its_small_side_even_if_the_first_file_is_tiny(tmp_path):
    paths = [tmp_path / "first.parquet", tmp_path / "second.parquet"]
    with connect() as database:
        for path, count in zip(paths, (1, 100_000), strict=True):
            database.sql(f"select range as number, 'x' as remark from range({count})").to_parquet(str(path))
    views = {"large": Files(COUNTED, paths), "small": Rows({"number": INTEGER}, [(each,) for each in range(1000)])}
    joined = Build(COUNTED, "all", [("joined", "from large left join small using (number)")], views)

    with opened_build(joined) as database:
        (_, plan), *_ = database.execute("explain (format json) from joined").fetchall()
    assert re.findall(r'"Join Type": "(\w+)"', plan) == ["LEFT"]  # with the sides swapped, it is RIGHT
