"""The times that readings state themselves: ISO 8601, or epoch seconds."""

import re
from datetime import datetime

import pyarrow as pa

from corehours.formats import values
from corehours.formats.values import Floats
from corehours.months import instant


def read(text: pa.Array, zone: str) -> Floats:
    """Epoch seconds; NaN where there is no time. All the rows of a listing share one, which is read once."""

    def convert(different: pa.Array) -> pa.Array:
        return pa.array([_seconds(each, zone) for each in different.to_pylist()], pa.float64())

    return values.floats(values.by_value(text, convert))


def _seconds(text: str, zone: str) -> float | None:
    if re.fullmatch(r"[1-9]\d{8,9}(\.\d*)?", text):
        return float(text)
    try:
        return instant(datetime.fromisoformat(text.replace("/", "-")), zone) or None
    except ValueError:
        return None
