"""Takes the quotes off the cells of an export that was saved as CSV.

A CSV reader would not do: the same header may be sacct's own, where one quote in a job's name would swallow later jobs.
"""

import re

INNER_DELIMITER = "\x1e"  # stands in for a delimiter within a cell


def unquoted(text: bytes, delimiter: bytes) -> bytes:
    """The same lines, without the quotes around cells. Those of a cell with a line break stay, as free text."""
    mark = re.escape(delimiter)
    parts = re.split(rb'"(?<![^%b\n]")((?:[^"\n]++|"")*+)"(?![^%b\r\n])' % (mark, mark), text)
    if cells := parts[1::2]:
        parts[1::2] = b"\n".join(cells).replace(delimiter, INNER_DELIMITER.encode()).replace(b'""', b'"').split(b"\n")
    return b"".join(parts)
