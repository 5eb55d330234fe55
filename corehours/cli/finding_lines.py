"""Findings and problems, as lines for `run` and `status`."""

from collections.abc import Iterable

from corehours.health.findings import Finding, Health
from corehours.health.problems import worst_problems


def finding_lines(findings: Iterable[Finding], label: str, most: int | None) -> list[str]:
    texts = [finding.text.replace("\n", " ") for finding in findings]
    lines = [f"{label}: {text}" for text in (texts[-most:] if most else texts)]
    if len(lines) < len(texts):
        lines.append(f"{label}: {len(texts) - len(lines)} more; `corehours status --all` lists them")
    return lines


def problem_lines(health: Health, most: int | None) -> list[str]:
    """None if every problem is acknowledged."""
    worst = worst_problems(health, most)
    heading = "Problems: {all_rejected:,} rejected, {all_warnings:,} doubted; see `corehours report problems`"
    lines = [heading.format(**row) for row in worst[:1]]
    for row in worst:
        place = row["source_file"] + (f", line {row['source_line']}" if row["source_line"] else "")
        hours = f", {row['core_hours']:,.1f} core-hours in all" if row["core_hours"] else ""
        alike = f" (and {row['count'] - 1:,} like it{hours})" if row["count"] > 1 else ""
        lines.append(f"  {row['severity']} {row['problem_id']}: {place}: {row['message']}{alike}".replace("\n", " "))
    return lines
