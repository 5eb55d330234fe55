"""Keeps the record of a refresh, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from corehours.health import feeds
from corehours.health.findings import Health
from corehours.monitoring.attempts import RUN, alert, read_attempts, save_attempts
from corehours.monitoring.last_build import (
    LastBuild,
    circumstances,
    count_files,
    extracts_as_read,
    read_last_build,
    save_last_build,
    settings_now,
    state_now,
)
from corehours.monitoring.notices import send_notices
from corehours.refresh import Refresh

SILENT = "silent "


@contextmanager
def recorded(refresh: Refresh, dagster_run_id: str) -> Iterator[None]:
    """Only a refresh that has built everything says what the tables are made from."""
    site, last = refresh.site, read_last_build(refresh.site)
    if last.state:
        save_last_build(site, replace(last, state=None))
    settings, under = settings_now(site), circumstances(site)
    yield
    if refresh.is_complete:
        is_all_sent = [send_notices(site), _alert_of_silence(Health(site))]
        state = state_now(site, under) if all(is_all_sent) else None
        save_last_build(site, LastBuild(settings | extracts_as_read(site), count_files(site), dagster_run_id, state))


def _alert_of_silence(health: Health) -> bool:
    """Whether no alert is left to send."""
    attempts = read_attempts(health.site, RUN)
    silent = {SILENT + each.text.rpartition(":")[0]: each.text for each in feeds.silent(health)}
    attempts.keep_alerted(lambda trouble: trouble in silent or not trouble.startswith(SILENT))
    is_sent = alert(health.site, attempts, silent)
    save_attempts(health.site, RUN, attempts)
    return is_sent
