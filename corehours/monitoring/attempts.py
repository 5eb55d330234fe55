"""How each run and each collection last went, kept in `status/`. A failure is mailed once, until it has been mended."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING

from corehours.engine.files import writing
from corehours.errors import LOG, Failure
from corehours.months import local_time, now
from corehours.site.directory import SiteDirectory

if TYPE_CHECKING:
    from corehours.site.config import SourceEntry

RUN, NOTICES = "run", "budget notices"
FOLDER, METRICS = "publishing the folder", "publishing metrics"
TO = "\nto "  # in `alerted`, before the address, if only some have had the mail


@dataclass
class Attempts:
    succeeded_at: float | None = None
    failed_at: float | None = None
    failure: str | None = None
    is_failing: bool = False
    alerted: list[str] = field(default_factory=list)  # what has been mailed, and is still so

    def keep_alerted(self, is_still_so: Callable[[str], bool]) -> None:
        self.alerted = [each for each in self.alerted if is_still_so(each.partition(TO)[0])]


def collection_name(cluster: str, source: "SourceEntry") -> str:
    """Of a site's own command, only the program is named: its arguments may hold a token."""
    if not source.command:
        return f"collect {cluster} {source.format}"
    digest = hashlib.sha256(repr(source.command).encode()).hexdigest()[:4]
    return f"collect {cluster} {source.format} ({Path(source.command[0]).name} #{digest})"


def _path(site: SiteDirectory, name: str) -> Path:
    return site.root / "status" / f"{name.split()[0]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}.json"


def read_attempts(site: SiteDirectory, name: str) -> Attempts:
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        stored = dict(json.loads(_path(site, name).read_bytes()))
        return Attempts(**{each.name: stored[each.name] for each in fields(Attempts)})
    return Attempts()


def save_attempts(site: SiteDirectory, name: str, attempts: Attempts) -> None:
    with suppress(OSError), writing(_path(site, name)) as draft:  # on a full disk, the failure itself matters more
        draft.write_text(json.dumps(asdict(attempts)))


@contextmanager
def attempt(site: SiteDirectory, name: str, *, is_optional: bool = False) -> Iterator[None]:
    """Records how the work in the block went. Optional work is not held to have failed unless it has worked before."""
    try:
        yield
    except Exception as error:
        if not is_optional or read_attempts(site, name).succeeded_at:
            record_failure(site, name, error)
        raise
    record_success(site, name)


def record_failure(site: SiteDirectory, name: str, error: Exception) -> None:
    attempts = read_attempts(site, name)
    attempts.failed_at, attempts.failure, attempts.is_failing = now(), str(error) or repr(error), True
    alert(site, attempts, {name: f"corehours: `{name}` failed: {attempts.failure}"})
    save_attempts(site, name, attempts)


def record_success(site: SiteDirectory, name: str) -> None:
    attempts = read_attempts(site, name)
    attempts.succeeded_at, attempts.is_failing = now(), False
    attempts.keep_alerted(lambda trouble: trouble != name)
    save_attempts(site, name, attempts)


def alert(site: SiteDirectory, attempts: Attempts, troubles: dict[str, str]) -> bool:
    """Mails those that are new. If that fails, it returns false, and the next attempt tries again."""
    if not (new := {key: text for key, text in troubles.items() if key not in attempts.alerted}):
        return True
    from corehours.site.mail import compose, connected

    try:
        if (mail := site.config.mail) and mail.alerts:
            text = "\n\n".join([*new.values(), f"See `corehours status --data {site.root}`. This is sent only once.\n"])
            # Whoever has had all of these is not told again while another address is refused.
            lacking = [each for each in mail.alerts if any(f"{key}{TO}{each}" not in attempts.alerted for key in new)]
            with connected(mail) as server:
                message = compose(mail, lacking or mail.alerts, f"corehours at {site.root} needs attention", text)
                refused = server.send_message(message)
            if refused:
                attempts.alerted += [f"{key}{TO}{each}" for key in new for each in lacking if each not in refused]
                raise Failure(f"the server refused {', '.join(refused)}")
            attempts.alerted += new
    except Failure as failure:
        if str(failure) != attempts.failure:  # a broken configuration names no server
            LOG.warning(f"An alert was not sent: {failure}")
        return False
    return True


def all_attempts(site: SiteDirectory) -> dict[str, Attempts]:
    from corehours.archive.sources import collected_sources, companions  # late, as is the configuration

    found = {RUN: read_attempts(site, RUN)}
    if site.config.mail and site.config.mail.budget_notices:
        found[NOTICES] = read_attempts(site, NOTICES)
    for name, path in ((FOLDER, site.config.publish.folder), (METRICS, site.config.publish.metrics)):
        if (attempts := read_attempts(site, name)).is_failing or path:  # withdrawing from a former path may fail too
            found[name] = attempts
    for cluster, source in collected_sources(site.config):
        for each in (source, *companions(source, site.config.cluster(cluster).sources)):
            attempts = read_attempts(site, name := collection_name(cluster, each))
            if each is source or attempts.succeeded_at:
                found[name] = attempts
    return found


def failures(site: SiteDirectory) -> Iterator[str]:
    for name, each in all_attempts(site).items():
        if each.is_failing and each.failed_at:
            yield f"`{name}` failed at {local_time(each.failed_at, site.zone):%Y-%m-%d %H:%M}: {each.failure}"
