"""The times in files' names: a snapshot's where its content has none, a daily log's day, and an export's window."""

import re
from datetime import UTC, date, datetime

from corehours.months import Stretch, instant

MODIFIED = "modified "
FROM = ".from-"  # in the name of a collected file, between the end of its window and the start
RUNNING = ".running"  # in the name of one that lists only jobs that were asked for again

_DATE = r"(?P<year>(?:19|20)\d\d)[-_.]?(?P<month>[01]\d)[-_.]?(?P<day>[0-3]\d)"
_TIME = r"(?P<hour>[0-2]\d)(?:[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:]?(?P<second>[0-5]\d))?)?"
_CALENDAR = re.compile(rf"(?<!\d){_DATE}(?:[-_.T ]?{_TIME}(?P<zone>Z|[-+][01]\d:?[03][05])?)?(?!\d)")
_EPOCH = re.compile(r"(?<!\d)(1\d{9}|[7-9]\d{8})(?:\d{3})?(?!\d)")


def stamp_in(name: str) -> str | None:
    """The time in a file's name, in ISO form, with a zone only if the name gives one."""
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


def day_in(name: str) -> date | None:
    """The day in a file's name, if the name has one date and no time."""
    found, stamp = list(_CALENDAR.finditer(name)), stamp_in(name)
    return date.fromisoformat(stamp[:10]) if stamp and len(found) == 1 and not found[0]["hour"] else None


def window_in(name: str) -> Stretch | None:
    if FROM not in name:
        return None
    end, start = (time_of(stamp_in(part) or "", "UTC") for part in name.split(FROM, 1))
    return (start, end) if start and end and start < end else None


def lists_chosen_jobs(name: str) -> bool:
    return RUNNING in name
