"""Whole sites with known right values. See tests/cases/README.md."""

import csv
import tomllib
from decimal import Decimal

import pytest

from tests.support.sites import CASES


def as_in_toml(value):
    return "" if value is None else float(value) if isinstance(value, Decimal) else value


@pytest.mark.parametrize("name", sorted(path.parent.name for path in CASES.glob("*/expected.csv")))
def test_site_gives_the_right_values(site, name):
    site.copy_case(name).read()

    with (CASES / name / "expected.csv").open() as file:
        expected = {tuple(row[:3]): float(row[3]) for row in list(csv.reader(file))[1:]}
    assert site.hours() == pytest.approx(expected, abs=2e-6)
    for check in tomllib.loads((CASES / name / "checks.toml").read_text())["check"]:
        rows = [list(map(as_in_toml, row)) for row in site.rows(check["sql"])]
        assert rows == [pytest.approx(row, abs=2e-6) for row in check["rows"]], check["what"]
