"""A snapshot's time where its content has none: from its name, else from when it was modified."""

import re
from datetime import UTC, datetime

from assets.months import instant

MODIFIED = "modified "

_DATE = r"(?P<year>(?:19|20)\d\d)[-_.]?(?P<month>[01]\d)[-_.]?(?P<day>[0-3]\d)"
_TIME = r"(?P<hour>[0-2]\d)(?:[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:]?(?P<second>[0-5]\d))?)?"
_CALENDAR = re.compile(rf"(?<!\d){_DATE}(?:[-_.T ]?{_TIME}(?P<zone>Z|[-+][01]\d:?[03][05])?)?(?!\d)")
_EPOCH = re.compile(r"(?<!\d)(1\d{9}|[7-9]\d{8})(?:\d{3})?(?!\d)")


def stamp_in(name: str) -> str | None:
    """In ISO form, with a zone only if the name gives one."""
    for found in _CALENDAR.finditer(name):
        parts = {key: value or "00" for key, value in found.groupdict().items()}
        try:
            written = "{year}-{month}-{day}T{hour}:{minute}:{second}".format(**parts) + (found["zone"] or "")
            return datetime.fromisoformat(written).isoformat()
        except ValueError:
            continue
    epoch = _EPOCH.search(name)
    return datetime.fromtimestamp(int(epoch[1]), UTC).isoformat() if epoch else None


def stamp_of(name: str, modified: float) -> str:
    return stamp_in(name) or MODIFIED + datetime.fromtimestamp(int(modified), UTC).isoformat()


def time_of(stamp: str, zone: str) -> float | None:
    return instant(datetime.fromisoformat(stamp.removeprefix(MODIFIED)), zone) if stamp else None


def for_name(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y%m%dT%H%M%SZ}"
