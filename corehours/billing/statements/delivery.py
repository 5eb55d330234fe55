"""Mails each group its own statement, once. The caller holds the site's lock, and has checked the site."""

import os
import smtplib
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from corehours.archive.catalog import SENDING, SENT, open_catalog
from corehours.archive.closed import closings
from corehours.archive.writer import open_archive
from corehours.billing.statements.statement import file_name, period_name, period_title, statements
from corehours.engine.files import exporting
from corehours.errors import Failure, UsageError
from corehours.months import local_time, now
from corehours.site.config import Mail, one_address
from corehours.site.directory import SiteDirectory
from corehours.site.mail import compose, connected

REFUSED = "refused"
UNKNOWN_FATE = "it may or may not have gone out; ask, and use --again to send it once more"
CLOSING = 421  # the reply with which a server hangs up


class Outbox(NamedTuple):
    mail: Mail
    period: str
    messages: dict[str, EmailMessage]  # by group
    already_sent: list[str]
    unaddressed: list[str]
    faults: list[str]


def outbox(site: SiteDirectory, months: list[str], only: str | None, *, again: bool) -> Outbox:
    """The messages to send for closed months, and the groups that get none: already sent, unaddressed or at fault."""
    if (mail := site.config.mail) is None:
        raise UsageError(f"{site.config_file}: to send statements, add [mail] with `host` and `sender`")
    for month in sorted(set(months) - closings(site).keys()):
        raise Failure(f"{month} is not closed, and only closed months are sent")
    with open_catalog(site.archive) as catalog:
        sent = {note.subject for note in catalog.notes(SENT)}
        latest_tries = {note.subject: note.content for note in catalog.notes(SENDING)}
    box = Outbox(mail, period_name(months), {}, [], [], [])
    for group, page in statements(site, months, only).items():
        address = site.groups.row(group, now()).get("email")
        if f"{box.period} {group}" in sent and not (again and only):
            box.already_sent.append(group)
        elif latest_tries.get(f"{box.period} {group}", REFUSED) != REFUSED and not again:
            box.faults.append(f"{group}: {UNKNOWN_FATE}")
        elif not address:
            box.unaddressed.append(group)
        else:
            try:
                box.messages[group] = _message(mail, months, group, one_address(address), page)
            except ValueError as error:
                box.faults.append(f"{group}: in groups.csv, {error}")
    return box


def _message(mail: Mail, months: list[str], group: str, address: str, page: str) -> EmailMessage:
    subject = f"Computing statement for {period_title(months)}: {group}"
    message = compose(mail, [address], subject, f"The statement of {group} for {period_title(months)} is attached.\n")
    message.add_attachment(
        page, subtype="html", cte="base64", filename=f"{period_name(months)}-{file_name(group)}.html"
    )
    return message


def write_outbox(box: Outbox, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{file_name(group)}.eml" for group in box.messages]
    for path, message in zip(paths, box.messages.values(), strict=True):
        with exporting(path) as draft:
            draft.write_bytes(message.as_bytes())
    return paths


def send(site: SiteDirectory, box: Outbox, say: Callable[[str], object]) -> None:
    """Sends the outbox's messages.

    Each try is recorded first, so none is repeated unawares. One that is refused joins the faults.
    """
    if not box.messages:
        return
    with open_archive(site) as archive, connected(box.mail) as server:

        def record(kind: str, group: str, content: str) -> None:
            archive.catalog.note(kind, f"{box.period} {group}", content)
            archive.commit()

        for group, message in box.messages.items():
            when_and_where = f"{local_time(int(now()), site.zone)} {message['To']}"
            record(SENDING, group, when_and_where)
            try:
                server.send_message(message)
            except (smtplib.SMTPRecipientsRefused, smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
                record(SENDING, group, REFUSED)
                code, reply = _reply_of(error)
                box.faults.append(f"{group}: the server refused it: {code} {reply}")
                if code == CLOSING:
                    box.faults.append("the server then hung up, so the rest were not tried")
                    return
            except OSError as error:
                box.faults.append(f"{group}: the server failed ({error}), and {UNKNOWN_FATE}. The rest were not tried")
                return
            else:
                say(f"Sent {group}'s statement to {message['To']}")
                record(SENT, group, when_and_where)


def _reply_of(error: smtplib.SMTPRecipientsRefused | smtplib.SMTPResponseException) -> tuple[int, str]:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, reply = next(iter(error.recipients.values()))
        return code, reply.decode(errors="replace")
    return error.smtp_code, os.fsdecode(error.smtp_error)
