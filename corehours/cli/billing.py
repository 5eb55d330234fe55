"""Commands for a month's end."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from corehours.cli import options
from corehours.cli.operate import refresh
from corehours.cli.options import Data, OneGroup, month_option, write
from corehours.cli.reading import open_built
from corehours.cli.terminal import show, tell
from corehours.errors import Failure, UsageError
from corehours.months import month_range, shift
from corehours.output.frame import Frame
from corehours.output.selection import Filter
from corehours.site.directory import SiteDirectory


def close(
    month: Annotated[str, typer.Argument(parser=options.month, metavar="YYYY-MM", help="The month to close.")],
    force: Annotated[
        str | None, typer.Option(metavar="REASON", help="Close it even if it is not ready, and record why.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show all that closing would, and freeze nothing.")
    ] = False,
    data: Data = None,
) -> None:
    """Freeze a month's hours and charges as issued."""
    from corehours.archive.closed import closings
    from corehours.billing.closing import close as closing
    from corehours.health import accounts, problems
    from corehours.health.billing import billing_warnings
    from corehours.health.findings import Health
    from corehours.health.free_text import exports_with_free_text
    from corehours.health.readiness import objections
    from corehours.integrity.verify import discard_damaged_built_files

    if force is not None and not force.strip():
        raise UsageError("--force needs a reason, which is kept with the month")
    site = SiteDirectory.open(data)
    with site.lock(tell):
        closing.check_order(closings(site), month)
        discard_damaged_built_files(site)
        refresh(site)
        for rows in filter(None, closing.preview(site.store, month)):
            write(Frame.of(rows))
            show()
        health, reasons = Health(site), list(objections(site, month))
        for caveat in problems.caveats(health):
            if month in caveat.months and not caveat.is_acknowledged:
                tell(f"Warning: {caveat.text} See `corehours report problems --month {month}`.")
        for finding in (*problems.rejected(health), *accounts.shared_content(health), *billing_warnings(health)):
            if not finding.months and finding.text not in reasons:
                tell(f"Warning: {finding.text}")
        for finding in exports_with_free_text(health, month):
            tell(f"Warning: {finding.text}")
        closing.check_ready(month, force, reasons)
        for reason in reasons:
            tell(f"Overridden: {reason}")
        if dry_run:
            return
        closing.close(site, month, force, reasons)
        refresh(site, reads_extracts=False)
    show(f"Closed {month}. Next: corehours statement --month {month}")


def reprice(
    month: Annotated[str, typer.Argument(parser=options.month, metavar="YYYY-MM", help="A closed month.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept, and shown with the adjustments.")] = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each group's adjustment, and change nothing.")
    ] = False,
    data: Data = None,
) -> None:
    """Give a closed month today's rates, factors, allocations, allowances and funding."""
    from corehours.archive.closed import closings
    from corehours.billing.closing import close as closing
    from corehours.refresh import prepare, tried_out

    if not reason.strip() and not dry_run:
        raise UsageError("--reason needs some text")
    site = SiteDirectory.open(data)
    with site.lock(tell):
        prepare(site)
        tried = {month: closing.repricing(site, month, reason or "a dry run")}
        if not dry_run:
            closing.reprice(site, month, reason)
        refresh(site, reads_extracts=False)
        settling = shift(max(closings(site)), 1)
        with tried_out(site, "charges", tried) if dry_run else nullcontext(site.store) as store:
            # What an allocation has left carries over, so later months may change too.
            rows = [row for row in closing.preview(store, settling).adjustments if row["for_month"] >= month]
    if rows:
        write(Frame.of(rows))
    show(f"{month} stays as issued, and {'would have' if dry_run else 'has'} {len(rows)} adjustment(s) in {settling}.")


def quote(
    rates: Annotated[
        Path, typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A card, as in corehours.toml.")
    ],
    first: Annotated[str | None, month_option("--from", "The first month.")] = None,
    last: Annotated[str | None, month_option("--to", "The last month.")] = None,
    cluster: options.OneCluster = None,
    group: OneGroup = None,
    style: options.Format = None,
    output: options.Output = None,
    data: Data = None,
) -> None:
    """Price past use under a proposed rate card, beside today's. It changes nothing."""
    from corehours.output.quote import quote as quoted

    write(quoted(open_built(data), rates, Filter.of_months(None, first, last, cluster, group)), style, output)


def statement(
    month: Annotated[str | None, month_option("--month", "The month billed.")] = None,
    first: Annotated[str | None, month_option("--from", "Instead: the first of several closed months.")] = None,
    last: Annotated[str | None, month_option("--to", "The last of them.")] = None,
    group: OneGroup = None,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a folder in statements/.")] = None,
    send: Annotated[bool, typer.Option("--send", help="Mail each group its own, unless that was done.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the messages as .eml files, and send none.")
    ] = False,
    again: Annotated[
        bool,
        typer.Option(
            "--again", help="With --send: also those whose fate is unknown. With --group too: even if it was sent."
        ),
    ] = False,
    data: Data = None,
) -> None:
    """Write a printable page for each group, or mail it."""
    from corehours.billing.statements.statement import write_statements

    wanted = Filter.of_months(month, first, last, None, None)
    if not (wanted.first and wanted.last):
        raise UsageError("give --month, or both --from and --to")
    site, months = open_built(data), month_range(wanted.first, wanted.last)
    if send or dry_run:
        _deliver(site, months, group, output, is_dry=dry_run, again=again)
        return
    for path in write_statements(site, months, group, output):
        show(str(path))


def _deliver(
    site: SiteDirectory, months: list[str], group: str | None, output: Path | None, *, is_dry: bool, again: bool
) -> None:
    from corehours.billing.statements import delivery
    from corehours.integrity.checks import check_store

    with site.lock(tell):
        check_store(site)
        box = delivery.outbox(site, months, group, again=again)
        if box.already_sent:
            show(f"Sent before: {', '.join(box.already_sent)}")
        if box.unaddressed:
            tell(f"No `email` in groups.csv, so not sent: {', '.join(box.unaddressed)}")
        if not is_dry:
            delivery.send(site, box, show)
    with nullcontext() if output else site.privately():
        for path in delivery.write_outbox(box, output or site.root / "statements" / box.period) if is_dry else ():
            show(str(path))
    if box.faults:
        raise Failure("\n".join(["some were not sent; the same command sends only those:", *box.faults]))
