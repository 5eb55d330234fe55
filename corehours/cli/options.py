"""Options that several commands share, and the writing of results."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from corehours.cli.terminal import tell
from corehours.engine.files import exporting
from corehours.errors import UsageError
from corehours.months import read_month
from corehours.output import writers
from corehours.output.frame import Frame
from corehours.output.legend import with_marks_in_words
from corehours.output.terminal_table import write_table


class Style(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    xlsx = "xlsx"
    parquet = "parquet"


def month(text: str) -> str:
    try:
        return read_month(text)
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None


def month_option(name: str, help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, parser=month, metavar="YYYY-MM", help=help_text)
    return option


Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The site. Default: $COREHOURS_DATA, else ./data.")]
OneCluster = Annotated[str | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster.")]
OneGroup = Annotated[str | None, typer.Option("--group", metavar="NAME", help="Only this group.")]
OneUser = Annotated[str | None, typer.Option("--user", metavar="NAME", help="Only this user.")]
Format = Annotated[Style | None, typer.Option("--format", help="Default: the ending of --output, else table.")]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Write to this file instead of stdout.")]
Columns = Annotated[
    str | None, typer.Option(metavar="NAMES", help="These columns, with commas between; or `all`, however wide.")
]


def with_columns(frame: Frame, columns: str | None) -> Frame:
    if columns is None:
        return frame
    return frame.only(frame.names if columns == "all" else [name.strip() for name in columns.split(",")])


def write(frame: Frame, style: Style | None = None, output: Path | None = None, *, is_exact: bool = False) -> None:
    style = style or Style.__members__.get(output.suffix.lower()[1:] if output else "", Style.table)
    if style != Style.table:
        frame = with_marks_in_words(frame)
    if style in (Style.xlsx, Style.parquet) and output is None:
        raise UsageError(f"{style} needs a file: add --output FILE.{style}")
    if style == Style.xlsx and output:
        from corehours.output.workbook import write_workbook  # late: it brings XlsxWriter

        with exporting(output) as draft:
            write_workbook(frame, draft)
        return
    if style == Style.parquet and output:
        with exporting(output) as draft:
            writers.write_parquet(frame, draft)
    else:
        _write_text(frame, style, output, is_exact=is_exact)
    if frame.note and style != Style.table:
        tell(frame.note)


def _write_text(frame: Frame, style: Style, output: Path | None, *, is_exact: bool) -> None:
    with _text_output(output) as out:
        if style == Style.json:
            writers.write_json(frame, out)
        elif style == Style.csv:
            writers.write_csv(frame, out, is_exact=is_exact)
        else:
            window = shutil.get_terminal_size().columns if out.isatty() and not is_exact else None
            write_table(frame, out, window, is_exact=is_exact)


@contextmanager
def _text_output(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        return
    with exporting(output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
