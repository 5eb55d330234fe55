"""Statements, and their way through a real mail server on loopback."""

import errno
import ssl
import subprocess
import tomllib

import pytest
from aiosmtpd.smtp import AuthResult

from corehours.archive.catalog import Catalog
from corehours.billing.statements.statement import file_name
from corehours.errors import UsageError
from corehours.monitoring.attempts import Attempts, alert
from corehours.site.config import Mail
from corehours.site.mail import connected
from tests.support.billing import card
from tests.support.starting import copied, starting_site
from tests.test_resources import export, record

GROUPS = 'group,email\nfern,fern@example.org\norchid,orchid@example.org\nreed,"a@example.org, b@example.org"\n'
FORGED_NAME = '"x\nBcc: spy@example.org =?utf-8?q?=0ACc=3A_spy?="'


@pytest.fixture(scope="module")
def march(tmp_path_factory):
    with starting_site(tmp_path_factory) as site:
        site.write(
            "corehours.toml", card("core_hour = 0.0125", more='[statement]\nissuer = "The Centre"\ncontact = "desk"\n')
        )
        site.write("groups.csv", GROUPS)
        site.write("users.csv", f"user,group\nlark,{FORGED_NAME}")
        jobs = (record(n, account=name) for n, name in enumerate(["fern", "orchid", "reed", "sedge"], 1))
        return export(site, *jobs, record(5, user="lark")).close("2024-03")


@pytest.fixture
def closed(march, site):
    """March is closed, and the settings name no mail server yet."""
    return copied(march, site)


def test_each_group_gets_its_own_statement_once_and_a_retry_sends_only_the_rest(closed, mail_server):
    inbox, mail = mail_server()
    closed.append("corehours.toml", mail + "starttls = false")
    assert "not closed" in closed.command("statement", "--month", "2024-04", "--send", status=1).err
    assert closed.command("statement", "--month", "2024-03", "--send", "--dry-run", status=1).out.count(".eml") == 2
    inbox.refused = {"fern@example.org"}
    err = closed.command("statement", "--month", "2024-03", "--send", status=1).err
    assert all(text in err for text in ("fern: the server refused", "not sent: sedge", "reed: in groups.csv"))

    inbox.refused = set()
    closed.write("groups.csv", GROUPS.partition("reed")[0])
    assert "Sent before: orchid" in closed.command("statement", "--month", "2024-03", "--send").out

    assert [recipients for recipients, _ in inbox.received] == [["orchid@example.org"], ["fern@example.org"]]
    page = next(inbox.received[0][1].iter_attachments()).get_content()
    assert all(
        text in page for text in ("2024-03-0002", "The Centre", "desk", "20.00", "0.0125", "0.25", "provisional")
    )
    assert "fern" not in page


@pytest.mark.parametrize("encryption", ["tls_context", "ssl_context"], ids=["starttls", "from the start"])
def test_mail_goes_only_over_a_verified_connection(closed, mail_server, tmp_path, monkeypatch, encryption):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=trial -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    inbox, mail = mail_server(
        **{encryption: context},
        auth_require_tls=encryption == "tls_context",
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"secret"),
    )
    if encryption == "ssl_context":
        monkeypatch.setattr("corehours.site.mail.TLS_PORT", tomllib.loads(mail)["mail"]["port"])
    send = ["statement", "--month", "2024-03", "--group", "fern", "--send"]
    closed.append("corehours.toml", mail + 'user = "hpc"')
    assert "COREHOURS_MAIL_PASSWORD" in closed.command(*send, status=2).err
    monkeypatch.setenv("COREHOURS_MAIL_PASSWORD", "secret")
    assert "CERTIFICATE_VERIFY_FAILED" in closed.command(*send, status=1).err
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    closed.command(*send)
    assert len(inbox.received) == 1


def test_a_groups_name_adds_no_header(closed, mail_server):
    inbox, mail = mail_server()
    closed.append("corehours.toml", mail + "starttls = false")
    closed.write("groups.csv", f"group,email\n{FORGED_NAME},pi@example.org")
    closed.command("statement", "--month", "2024-03", "--send")
    ((recipients, message),) = inbox.received
    assert (recipients, message["Bcc"], message["Cc"]) == (["pi@example.org"], None, None)


def test_a_name_in_any_script_gives_a_readable_file_name():
    names = ["物理学", "भौतिकी", "Größe / ../x"]
    assert [file_name(name).partition("+")[0] for name in names] == ["物理学", "भौतिकी", "Größe_x"]


def test_on_a_full_disk_nothing_is_sent_twice_unless_asked(closed, mail_server, monkeypatch):
    inbox, mail = mail_server()
    closed.append("corehours.toml", mail + "starttls = false")
    send, note = ("statement", "--month", "2024-03", "--group", "fern", "--send"), Catalog.note

    def full_once_it_has_gone(catalog, *arguments):
        if inbox.received:
            raise OSError(errno.ENOSPC, "No space left on device")
        note(catalog, *arguments)

    with monkeypatch.context() as disk:
        disk.setattr(Catalog, "note", full_once_it_has_gone)
        assert "Sent fern's" in closed.command(*send, status=1).out
        assert "may or may not have gone out" in closed.command(*send, status=1).err
        assert "No space" in closed.command(*send, "--again", status=1).err
    assert len(inbox.received) == 1
    closed.command(*send, "--again")
    assert len(inbox.received) == 2


def test_a_server_that_hangs_up_is_quoted_and_the_rest_are_sent_later(closed, mail_server):
    inbox, mail = mail_server()
    closed.append("corehours.toml", mail + "starttls = false")
    closed.write("groups.csv", GROUPS.partition("reed")[0])
    inbox.refused, inbox.refusal = {"fern@example.org"}, "421 Too many messages"
    err = closed.command("statement", "--month", "2024-03", "--send", status=1).err
    assert ("421 Too many messages" in err, "connect()" in err) == (True, False)
    inbox.refused = set()
    closed.command("statement", "--month", "2024-03", "--send")
    assert len(inbox.received) == 2


def test_a_password_is_never_sent_in_clear_to_another_machine(monkeypatch):
    monkeypatch.setenv("COREHOURS_MAIL_PASSWORD", "secret")
    monkeypatch.delattr("smtplib.SMTP")
    mail = Mail(host="mail.invalid", sender="hpc@example.org", user="hpc", starttls=False)
    with pytest.raises(UsageError, match="unencrypted"), connected(mail):
        pass


def test_an_alert_goes_again_only_to_those_who_were_refused(site, mail_server):
    inbox, mail = mail_server()
    site.write("corehours.toml", f'{mail}starttls = false\nalerts = ["a@example.org", "b@example.org"]')
    attempts, results = Attempts(), []
    for inbox.unknown in ({"b@example.org"}, {"b@example.org"}, set(), set()):
        results.append(alert(site.site, attempts, {"run": "It failed"}))
    assert results == [False, False, True, True]
    assert [recipients for recipients, _ in inbox.received] == [["a@example.org"], ["b@example.org"]]
