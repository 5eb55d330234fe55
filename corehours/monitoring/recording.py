"""Keeps the record of a refresh, whoever starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from corehours.health import feeds
from corehours.health.findings import Health
from corehours.monitoring import last_build
from corehours.monitoring.attempts import RUN, alert, read_attempts, save_attempts
from corehours.monitoring.notices import send_notices
from corehours.refresh import Refresh

SILENT = "silent "


@contextmanager
def recorded(refresh: Refresh, dagster_run_id: str) -> Iterator[None]:
    """Only a refresh that has built everything says what the tables are made from."""
    site, last = refresh.site, last_build.read_last_build(refresh.site)
    if last.state:
        last_build.save_last_build(site, replace(last, state=None))
    settings, under = last_build.settings_now(site), last_build.circumstances(site)
    yield
    if refresh.is_complete:
        is_all_sent = [send_notices(site), _alert_of_silence(Health(site))]
        state = last_build.state_now(site, under) if all(is_all_sent) else None
        inputs, files = settings | last_build.extracts_as_read(site), last_build.count_files(site)
        last_build.save_last_build(site, last_build.LastBuild(inputs, files, dagster_run_id, state))


def _alert_of_silence(health: Health) -> bool:
    """Whether no alert is left to send."""
    attempts = read_attempts(health.site, RUN)
    silent = {SILENT + each.text.rpartition(":")[0]: each.text for each in feeds.silent(health)}
    attempts.keep_alerted(lambda trouble: trouble in silent or not trouble.startswith(SILENT))
    is_sent = alert(health.site, attempts, silent)
    save_attempts(health.site, RUN, attempts)
    return is_sent
