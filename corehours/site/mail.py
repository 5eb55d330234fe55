"""Mail through the server that a site configures. It is the only thing that corehours sends anywhere."""

import ipaddress
import os
import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial

from corehours.errors import Failure, UsageError
from corehours.site.config import Mail

PASSWORD = "COREHOURS_MAIL_PASSWORD"
TIMEOUT_SECONDS = 60
TLS_PORT = 465  # encrypted from the start


def compose(mail: Mail, recipients: Sequence[str], subject: str, text: str) -> EmailMessage:
    name, _, address = mail.sender.removesuffix(">").rpartition("<")
    message = EmailMessage()
    message["From"] = Address(name.strip(' "'), addr_spec=address)
    message["To"] = ", ".join(recipients)
    # A name from a log stays on its line, and is never taken for an encoded word.
    message["Subject"] = " ".join("".join(each if each.isprintable() else " " for each in subject).split()).replace(
        "=?", "= ?"
    )
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=address.partition("@")[2])
    message.set_content(text, cte="quoted-printable")
    return message


@contextmanager
def connected(mail: Mail) -> Iterator[smtplib.SMTP]:
    if mail.user and PASSWORD not in os.environ:
        raise UsageError(f"[mail] has a `user`, so set the password in {PASSWORD}")
    is_tls = mail.port == TLS_PORT
    if mail.user and not (is_tls or mail.starttls or _is_this_machine(mail.host)):
        raise UsageError(
            f"[mail] would send the password to {mail.host} unencrypted; set `starttls = true`, or port {TLS_PORT}"
        )
    context = ssl.create_default_context()
    connect = partial(smtplib.SMTP_SSL, context=context) if is_tls else smtplib.SMTP
    try:
        with connect(mail.host, mail.port, timeout=TIMEOUT_SECONDS) as server:
            if mail.starttls and not is_tls:
                server.ehlo_or_helo_if_needed()
                if not server.has_extn("starttls"):
                    raise smtplib.SMTPNotSupportedError(
                        "it offers no STARTTLS; to send unencrypted, set `starttls = false`"
                    )
                server.starttls(context=context)
            if mail.user:
                server.login(mail.user, os.environ[PASSWORD])
            yield server
    except UnicodeError:
        raise UsageError(f"the mail server's name, the `user` and {PASSWORD} can have only ASCII letters") from None
    except OSError as error:  # smtplib's and ssl's are of this kind
        raise Failure(f"the mail server {mail.host}:{mail.port} failed: {error}") from None


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
