"""Mends, once for every reader, what editors, Windows and terminals do to an extract."""

import re

from corehours.formats.format import Format

MOST_BANNER_LINES = 50
IN_EVERY_PROMPT = "[$#>%]"
COMMANDS = rb"b?z?cat|xzcat|zstdcat|head|tail|ssh|sacct|qstat|condor_\w+|mcredctl"
PROMPT = re.compile(rb"(?:[^\n]{0,120}?[^\w\n])?[$#>%%] (?:\S+=\S+ |sudo )*(?:\S*/)?(?:%b)\b|==> .* <==$" % COMMANDS)
BARE_PROMPT = re.compile(rb"[^\n\d]{0,3}\w+@[\w.-]+[^\n]{0,80}[$#>%] ?$")


def clean(data: bytes) -> bytes:
    """The bytes as valid UTF-8 with plain newlines, on the same line numbers.

    Other bytes become escapes, so names stay distinct.
    """
    if not data.isascii():
        data = data.decode("utf-8", "backslashreplace").replace("\ufeff", "").encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").removesuffix(b"\r")
    return data if data.endswith(b"\n") or not data else data + b"\n"


def without_banner(text: bytes, extract_format: Format) -> bytes:
    """Empties the lines of prose above a file's first record. What may be a piece of a record stays, to be reported."""
    start = None if extract_format.takes_columns else extract_format.begins_at(text)
    if not start or text.count(b"\n", 0, start) > MOST_BANNER_LINES:
        return text
    return b"\n".join(b"" if _is_prose(line) else line for line in text[:start].split(b"\n")) + text[start:]


def is_prompt(line: bytes) -> bool:
    return len(line) < 1000 and bool(PROMPT.match(line) or BARE_PROMPT.match(line))


def _is_prose(line: bytes) -> bool:
    digits, letters = len(re.findall(rb"\d", line)), len(re.findall(rb"[A-Za-z]", line))
    has_fields = re.search(rb'^["<{]|" "|\w = |\w=\S+ \S+=|(?:[|;:][^|;:]*){6}', line[:1000].rstrip(b";"))
    return is_prompt(line) or not (has_fields or digits > 2 * letters)
