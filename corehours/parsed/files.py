"""The parsed files of a site, each holding the rows of some segments of one cluster and format."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from corehours.engine.files import fingerprint, footers, read_footer
from corehours.engine.sql import PACKAGE
from corehours.engine.store import EMPTY, Store
from corehours.parsed.summaries import PARSE_PROBLEMS, SEGMENTS, Summary
from corehours.tables import Table

SHARED_CODE = ("formats/*.py", "parsed/*.py", "engine/parquet.py", "tables.py", "archive/stamps.py", "months.py")


@dataclass(frozen=True)
class ParsedFile:
    path: Path
    segments: list[Summary]

    @property
    def cluster(self) -> str:
        return self.segments[0].cluster

    @cached_property
    def has_problems(self) -> bool:
        return any(summary.problems for summary in self.segments)


@cache
def reader_version(format_name: str) -> str:
    """A hash of the code that makes this format's parsed files, so that no one has to remember to raise a version."""
    patterns = (f"formats/{format_name}/*.py", *SHARED_CODE)
    code = [path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    return fingerprint([path.read_bytes() for path in code if path.name != "registry.py"])


@lru_cache(maxsize=16384)
def version_of(format_name: str, records_file: Path) -> str:
    """The fingerprint of a parsed file, and of those beside it. Its name stands for its segments."""
    return fingerprint(reader_version(format_name), records_file.stem)


def parsed_files(store: Store, format_name: str) -> list[ParsedFile]:
    """A format's parsed files, without those of another version of the reader, or that lack a file beside them."""
    found = []
    for path, footer in footers(store.root / "parsed" / format_name).items():
        if (
            path.stem == EMPTY
            or footer.fingerprint != version_of(format_name, path)
            or not _lies_beside(path, SEGMENTS)
        ):
            continue
        file = _parsed_file(path, beside(path, SEGMENTS).stat().st_ctime_ns)
        if not file.has_problems or _lies_beside(path, PARSE_PROBLEMS):
            found.append(file)
    return found


@lru_cache(maxsize=16384)
def beside(records_file: Path, table: Table) -> Path:
    """The path of the file of `table` that goes with a parsed file.

    It is in a folder apart, so that each folder holds one table.
    """
    return records_file.parents[1] / table.name / records_file.parent.name / records_file.name


def _lies_beside(records_file: Path, table: Table) -> bool:
    footer = read_footer(beside(records_file, table))
    return footer is not None and footer.fingerprint == version_of(records_file.parent.name, records_file)


@lru_cache(maxsize=16384)  # a run asks many times, and a file may hold thousands of segments
def _parsed_file(path: Path, _changed: int) -> ParsedFile:
    from corehours.engine.parquet import read_rows  # late: commands that only read reports never need Arrow

    columns = read_rows(beside(path, SEGMENTS)).select(Summary._fields).to_pydict()
    return ParsedFile(path, list(map(Summary._make, zip(*columns.values(), strict=True))))
