"""Writes the pages of the docs that come from the code: `python -m scripts.reference`."""

import io
from contextlib import redirect_stdout, suppress
from pathlib import Path

from corehours.cli.app import COMMANDS, app
from corehours.output.tables import all_tables
from corehours.problems.kinds import BY_CODE

DOCS = Path(__file__).parents[1] / "docs"


def data_dictionary() -> str:
    tables = sorted(all_tables(), key=lambda table: ("reports", "ledger", "parsed").index(table.folder))
    lines = [
        "# Data dictionary\n",
        "Written by `make docs` from the tables' declarations. `corehours query` knows each table by its name.",
        "Unknown is NULL, figures are unrounded, and a table with no data is empty.\n",
        " · ".join(f"[{table.name}](#{table.name})" for table in tables),
    ]
    for table in tables:
        key = f" Key: {', '.join(f'`{name}`' for name in table.key)}." if table.key else ""
        lines += [
            f"\n## {table.name}\n",
            f"One row for {table.row}. Files: `{table.folder}/{table.name}/*.parquet`.{key}\n",
        ]
        lines += ["| column | type | meaning |", "| --- | --- | --- |"]
        lines += [
            f"| `{each.name}` | {each.type} | {each.description.replace('|', '&#124;')} |" for each in table.columns
        ]
    return "\n".join(lines) + "\n"


def command_reference() -> str:
    sections = [
        "# Commands\n\nWritten by `make docs` from `--help`. [Compatibility](compatibility.md) has the exit statuses.\n"
    ]
    for command in COMMANDS:
        with redirect_stdout(io.StringIO()) as text, suppress(SystemExit):
            app([command.__name__, "--help"], prog_name="corehours", terminal_width=100)
        sections.append(f"## {command.__name__}\n\n```\n{text.getvalue()}```\n")
    return "\n".join(sections)


def problem_reference() -> str:
    lines = [
        "# Problems\n",
        "Written by `make docs` from the list of problems. Find one by its `code` in the `problems` table.",
        "[Clear a problem](trust.md#clear-a-problem) says how to acknowledge one.",
        "Until then it holds up `close`, unless it has no hours at stake.",
    ]
    for severity, title in {"rejected": "Rejected, and not counted", "warning": "Warnings"}.items():
        lines += [f"\n## {title}\n", "| code | meaning | effect | cure |", "| --- | --- | --- | --- |"]
        for kind in BY_CODE.values():
            if kind.severity == severity:
                meaning = kind.meaning or kind.wording.format(job="N", hours="N", detail="…")
                direction = (
                    f"may be {kind.effect.direction}"
                    if kind.effect
                    else ""
                    if kind.has_hours_at_stake
                    else "no hours at stake"
                )
                cells = [f"`{kind.code}`", f"{meaning[0].upper()}{meaning[1:].rstrip('.')}.", direction, kind.cure]
                lines.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
    return "\n".join(lines) + "\n"


PAGES = {"data-dictionary.md": data_dictionary, "commands.md": command_reference, "problems.md": problem_reference}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write(), encoding="utf-8")
