"""Models, and the runner that builds them."""

import re
import shutil
from dataclasses import replace

import duckdb
import jinja2
import pandas
import pytest

from corehours.engine import plans, runner, sql
from corehours.engine.calendar import DAYS_BY_UTC_DAYS, days
from corehours.engine.database import Files, Rows, connect, opened
from corehours.engine.files import read_footer
from corehours.engine.inputs import Given
from corehours.engine.models import BY_OWN_MONTH, Model, Recipe
from corehours.engine.plans import Build, Query, plan, together
from corehours.engine.store import Store
from corehours.engine.workers import local_workers
from corehours.errors import Failure
from corehours.graph import BY_NAME, STEPS, upstream
from corehours.output.tables import BUILT
from corehours.tables import INSTANT, INTEGER, MONTH, NUMBER, TEXT, TEXTS, integers, texts
from tests.support.sites import ONE_WORKER, TrialSite

COUNTED = Model(
    "counted", "reports", "a number", (MONTH, *integers(number="It."), *texts(remark="On it.")), sql=(), reads=()
)
COUNTDOWN = "select range::int as number from range(200000) order by number desc"
MONTHS = ["2024-01", "2024-02", "2024-03"]


@pytest.fixture
def build(site, monkeypatch):
    """Builds a model from a query, and returns the names of the files that it wrote."""
    from_file = sql.text
    monkeypatch.setattr(sql, "text", lambda path, **lists: path if " " in path else from_file(path, **lists))

    def from_query(query, force=(), **declared):
        model = replace(COUNTED, sql=(sql.Script(query, "numbers"),), **declared)
        before = site.versions("reports")
        runner.update((model,), site.site, ONE_WORKER, {model.name: force})
        written = [name for name, version in site.versions("reports").items() if before.get(name) != version]
        return sorted(name.rpartition("/")[2].removesuffix(".parquet") for name in written)

    return from_query


def stored(site, name="*"):
    return duckdb.read_parquet(f"{site.root}/reports/counted/{name}.parquet").order("all").fetchall()


def numbers(*values):
    rows = list(zip(MONTHS, values, strict=False))
    given = Given("given", {"month": TEXT, "number": INTEGER}, lambda site, months: rows)
    return {"reads": (given,), "is_monthly": True, "months": lambda site: MONTHS[: len(values)]}


def test_a_file_has_its_querys_order_and_any_reader_opens_it(build, site):
    build(COUNTDOWN)
    path = site.root / "reports/counted/all.parquet"
    assert read_footer(path).rows == 200_000
    assert pandas.read_parquet(path)["number"].tolist() == list(range(199_999, -1, -1))
    assert duckdb.read_parquet(str(path)).limit(1).fetchall() == [(None, 199_999, None)]


def test_only_a_changed_query_builds_again(build):
    assert list(map(build, (COUNTDOWN, COUNTDOWN, "select 1 as number"))) == [["all"], [], ["all"]]


def test_an_answer_is_kept_only_until_a_file_that_it_read_changes(build, site):
    store, query = site.site.store, "select number from counted"
    build("select 1 as number")
    assert store.fetch(query, COUNTED) is store.fetch(query, COUNTED)
    build("select 2 as number")
    with store.opened(COUNTED):  # another caller's views are not in the way
        assert store.fetch(query, COUNTED) == [{"number": 2}]


def test_months_share_a_query_and_each_is_built_again_only_for_its_own_input(build, site):
    query = "select *, (select count(*) from months)::varchar as remark from given"
    assert build(query, **numbers(1, 2, 3)) == MONTHS
    assert build(query, **numbers(1, 20, 3)) == ["2024-02"]
    assert stored(site) == [("2024-01", 1, "3"), ("2024-02", 20, "1"), ("2024-03", 3, "3")]
    assert build(query, force=["2024-03"], **numbers(1, 20, 3)) == ["2024-03"]


def test_a_month_that_is_gone_loses_its_file_and_a_table_with_none_is_empty(build, site):
    build("from given", **numbers(1, 2))
    assert (build("from given", **numbers(1)), stored(site)) == ([], [("2024-01", 1, None)])
    assert (build("from given", **numbers(1), is_needed=lambda site: False), stored(site)) == (["empty"], [])


def test_a_variant_builds_its_own_months(build, site):
    other = sql.Script("select month, -1 as number from months", "numbers")
    variant = Recipe(months=lambda site: ["2024-02"], reads=(), sql=(other,))
    build("from given", **numbers(1, 2, 3), variants=(variant,))
    assert [number for _, number, _ in stored(site)] == [1, -1, 3]


def test_a_script_that_the_models_of_a_pass_share_runs_once(build, site):
    loading = sql.Script(
        "create table loaded as select month, uuid()::varchar as remark from given;\nfrom loaded", "shared"
    )
    first, second = (
        replace(COUNTED, name=name, sql=(loading, sql.Script("from shared", name)), **numbers(1, 2)) for name in "ab"
    )
    runner.update((first, second), site.site, ONE_WORKER, {})
    assert site.site.store.rows(first) == site.site.store.rows(second) != []


def test_a_table_that_comes_out_the_same_rebuilds_nothing_that_reads_it(build, site):
    reader = replace(COUNTED, name="reader", reads=(COUNTED,), sql=(sql.Script("from counted", "read"),))
    versions = []
    for query in ("select 'aa' as remark", "select 'a' || 'a' as remark", "select 'ab' as remark"):
        build(query)
        runner.update((reader,), site.site, ONE_WORKER, {})
        versions.append(site.versions("reports/reader"))
    assert versions[0] == versions[1] != versions[2]


def test_a_months_digest_changes_only_with_its_rows(build, site):
    def digests(*values):
        build("from given", reads=numbers(*values)["reads"], digests=BY_OWN_MONTH)
        return read_footer(site.root / "reports/counted/all.parquet").digests

    before, after = digests(1, 2), digests(1, 3)
    assert [month for month in MONTHS[:2] if before[month] != after[month]] == ["2024-02"]


def test_digests_do_not_depend_on_which_rows_came_together(build, site):
    def digests(order):
        build(f"select '2024-01' as month, range as number from range(200000) order by {order}", digests=BY_OWN_MONTH)
        return read_footer(site.root / "reports/counted/all.parquet").digests

    assert digests("number") == digests("number desc") != {}


@pytest.mark.parametrize(("workers", "is_shared"), [(1, True), (2, False)])
def test_a_model_that_may_go_ahead_leaves_its_pass_only_for_an_idle_worker(build, site, workers, is_shared):
    loading = sql.Script(
        "create table loaded as select month, uuid()::varchar as remark from given;\nfrom loaded", "shared"
    )
    first, second = (
        replace(COUNTED, name=name, sql=(loading, sql.Script("from shared", name)), **numbers(1, 2)) for name in "ab"
    )
    with local_workers(workers) as pool:
        runner.update((replace(first, may_go_ahead=True), second), site.site, pool, {})
    rows = [site.site.store.rows(each) for each in (first, second)]
    assert [len(each) for each in rows] == [2, 2]
    assert (rows[0] == rows[1]) == is_shared


def test_a_heavy_model_builds_fewer_months_at_once(build, site, monkeypatch):
    build("from given", **numbers(1, 2, 3))
    monkeypatch.setattr(runner, "MOST_BATCH_ROWS", 3)
    counted = replace(COUNTED, is_monthly=True)
    builds = plan(
        replace(counted, name="reader", sql=(sql.Script("from counted", "read"),), reads=(counted,)), site.site
    )
    assert [len(runner.in_batches(builds, weight=weight)) for weight in (1, 3)] == [1, 3]


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/St_Johns"])
def test_a_stretch_is_matched_once_to_every_day_that_it_meets(site, zone):
    site.write("corehours.toml", f'timezone = "{zone}"\n')
    with plans.opened(Recipe(sql=(DAYS_BY_UTC_DAYS,), reads=(days,)), site.site, MONTHS) as database:
        database.execute("""
            create table stretches as
            with instants as (
                select month, unnest(generate_series(month_from, month_to, interval 12 hours)) as instant from months
            )
            select month, one.instant as since, other.instant as until
            from instants as one join instants as other using (month) where since <= until
        """)
        met = "select epoch(since), epoch(until), day from stretches {} and since <= day_to and until >= day_from"
        by_number = "join by_utc_days using (month) where utc_days_of(since, until) = utc_days"
        expected = database.execute(met.format("join days using (month) where true")).fetchall()
        assert sorted(database.execute(met.format(by_number)).fetchall()) == sorted(expected) != []


def test_sql_sees_only_what_its_model_declares(build):
    build("from given", **numbers(1))
    with pytest.raises(Failure, match="given"):
        build("from given")


def test_a_query_that_fails_midway_leaves_the_file_as_it_was(build, site):
    build("select 1 as number")
    with pytest.raises(Failure, match="midway"):
        build("select case when range < 3e6 then range else error('midway') end as number from range(4000000)")
    assert stored(site) == [(None, 1, None)]


def test_a_column_that_is_not_declared_is_not_dropped_in_silence(build):
    with pytest.raises(ValueError, match="nmuber"):
        build("select 1 as nmuber")


def test_too_little_memory_names_the_setting(build, site):
    site.write("corehours.toml", '[compute]\nmemory_per_worker = "100MB"')
    with pytest.raises(Failure, match="counted all is too large to build in `memory_per_worker`"):
        build("select len(list(range)) as number from range(50000000)")


def test_rows_from_python_arrive_whole_and_in_order():
    types = {"name": TEXT, "names": TEXTS, "seen_at": INSTANT, "share": NUMBER}
    rows = [('o\'brien "?" \\ é', ["a", "b"], 1.5, 0.1), (None, None, None, None), ("", [], 0, -1e-300)]
    with opened({"given": Rows(types, rows)}) as database:
        assert database.execute("select name, names, epoch(seen_at), share from given").fetchall() == rows


def test_a_join_hashes_its_small_side_even_if_the_first_file_is_tiny(tmp_path):
    paths = [tmp_path / "first.parquet", tmp_path / "second.parquet"]
    views = {"large": Files(COUNTED, paths), "small": Rows({"number": INTEGER}, [(each,) for each in range(1000)])}
    with connect() as database:
        for path, count in zip(paths, (1, 100_000), strict=True):
            database.sql(f"select range as number, 'x' as remark from range({count})").to_parquet(str(path))
        query = Query([("joined", "from large left join small using (number)")], views, {})
        replace(query, views=together([Build("joined", "all", query, "", 0)])).define_in(database)
        (_, plan), *_ = database.execute("explain (format json) from joined").fetchall()
    assert re.findall(r'"Join Type": "(\w+)"', plan) == ["LEFT"]  # with the sides swapped, it is RIGHT


def test_no_template_has_a_branch():
    for path in sql.PACKAGE.rglob("*.sql"):
        tree = jinja2.Environment().parse(path.read_text())
        branches = (jinja2.nodes.If, jinja2.nodes.CondExpr, jinja2.nodes.Include, jinja2.nodes.Macro)
        assert list(tree.find_all(branches)) == [], path


def test_data_flows_forward(example, monkeypatch):
    """Each step comes after all that it reads, and looks at no other table."""
    opened, folder = set(), Store.folder
    monkeypatch.setattr(Store, "folder", lambda store, table: opened.add(table.name) or folder(store, table))
    for place, step in enumerate(STEPS):
        assert set(step.reads) <= {each.name for each in STEPS[:place]}, step.name
        if isinstance(step.table, Model):
            opened.clear()
            assert step.is_whole(example.site)
            assert opened <= {step.name, *upstream(step.name)}, step.name


def test_months_built_together_are_as_each_built_alone(example, tmp_path):
    """The example has most kinds of table. One of its months is built again, by a query of its own."""
    alone = TrialSite(tmp_path / "alone")
    shutil.copytree(example.root, alone.root, dirs_exist_ok=True)
    models = [step.table for step in BY_NAME.values() if isinstance(step.table, Model) and step.is_monthly]
    with connect() as database:
        for model in models:
            runner.update((model,), alone.site, ONE_WORKER, {model.name: ["2026-02"]})
            for path in alone.site.store.month_file(model, "2026-02").paths:
                together_path = example.site.store.path(model, "2026-02")
                rows = [database.read_parquet(str(each)).order("all").fetchall() for each in (path, together_path)]
                assert rows[0] == rows[1], model.name
    assert {table for table in BUILT if table.is_monthly} <= set(models)
