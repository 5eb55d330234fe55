"""Says in words what the marks of a frame's figures mean."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from corehours.marks import AT_LEAST, MARKS, OF_ALL_ENERGY, UNPOWERED, mark_of_sum, marks_of, signs_of
from corehours.output.frame import Frame


def legend(frame: Frame, rows: Sequence[Mapping[str, Any]], shown: Collection[str], *, has_total: bool) -> list[str]:
    """A line for each reason why a figure that is shown has a mark. `rows` have their marks and flags."""
    lines: dict[str, None] = {}
    for name in (name for name in frame.names if name in shown):
        figure = frame.unit or name
        if rows and name in rows[0] and marks_of(figure, tuple(rows[0])):
            lines |= dict.fromkeys(_reasons(name, figure, rows))
            signs = mark_of_sum(name, rows) if has_total else [each for row in rows for each in signs_of(name, row)]
            if figure in OF_ALL_ENERGY and AT_LEAST in signs and any(row[name] is None for row in rows):
                lines[f"{AT_LEAST} {UNPOWERED}"] = None
            if figure in frame.lacking and AT_LEAST in signs:
                lack = f"{figure} lacks some or all hours of {frame.lacking[figure]}, whose records do not give it."
                lines[f"{AT_LEAST} {lack}"] = None
    return sorted(lines)


def with_marks_in_words(frame: Frame) -> Frame:
    """For a file that has no column of marks. Programs take every other column of a wide table for a period."""
    if not frame.beside or MARKS.name in frame.names:
        return frame
    rows, cells = list(frame.rows), []
    for row, whole in zip(rows, frame.beside, strict=True):
        if frame.unit and (marks := whole[MARKS.name].strip()):
            names = (str(value) for name, value in zip(frame.names, row, strict=True) if name not in whole)
            cells.append(f"Not exact in {', '.join(names)}: {marks}")
    notes = [frame.note, *cells, *legend(frame, frame.beside, frame.names, has_total=False)]
    return replace(frame, rows=rows, note="\n".join(filter(None, notes)))


def _reasons(name: str, figure: str, rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A reason whose flag is not in the row is given only where no flag that is explains the sign."""
    possible = marks_of(figure, tuple(rows[0]))
    for row in rows:
        for sign in signs_of(name, row):
            own = [each for each in possible if each.sign == sign]
            flagged = [each for each in own if row.get(each.condition)]
            yield from (
                f"{sign} {each.note}" for each in flagged or [each for each in own if each.condition not in row][:1]
            )
