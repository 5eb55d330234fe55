"""Finds the jobs in `sacct --json`, one by one, so that a document may be of any size, or damaged."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from corehours.formats.format import HEAD_BYTES, Reading, Refusal
from corehours.formats.slurm_sacct.layout import ADVICE, JSON, TEXT_OPENING, Section

HEADER = b"{"  # what later chunks are told
MOST_LINES = 1000  # of an excerpt
MOST_TRIES = 50  # to find a whole job near the end of a chunk

JOB = re.compile(r'"jobs"\s*:\s*\[\s*(?=\{)|(?P<unlisted>(?=\{\s*"account"\s*:))')
NEXT_JOB = re.compile(r"\s*,\s*(?=\{)")
OPENING = re.compile(rb"^(?:(?P<json>%b)|%b)" % (JSON, TEXT_OPENING), re.MULTILINE)
ESCAPED_BYTE = re.compile(r"(?<!\\)((?:\\\\)*)\\x")  # as `text.clean` writes those that are not UTF-8
DECODER = json.JSONDecoder(strict=False)


def is_json(data: bytes, header: bytes) -> bool:
    if header:
        return header.strip() == HEADER
    found = OPENING.search(data[:HEAD_BYTES].removeprefix(b"\xef\xbb\xbf"))
    return bool(found and found["json"])


def jobs(section: Section, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each job's entry in the JSON, with its line."""
    data = section.text
    text = ESCAPED_BYTE.sub(r"\1\\\\x", data.decode()) if b"\\x" in data else data.decode()
    line, counted = section.line, 0
    found = JOB.search(text)
    if not found and not section.header and '"jobs"' not in text:
        raise Refusal(f"this JSON has no list of jobs; {ADVICE}")
    while found:
        start = found.end()
        line, counted = line + text.count("\n", counted, start), start
        value, end = _decode(text, start)
        if value and _is_job(value):
            yield line, value
            found = NEXT_JOB.match(text, end) or JOB.search(text, end)
            continue
        if value is None:
            reading.reject([line], "the job's JSON is cut off or damaged")
        elif "job_state" in value:
            raise Refusal(f"this JSON is from squeue or scontrol, which list only current jobs; {ADVICE}")
        elif found.lastgroup != "unlisted":  # otherwise it is the association inside a damaged job
            reading.reject([line], "this entry of the JSON has no job_id or no time")
        found = JOB.search(text, end)


def _decode(text: str, start: int) -> tuple[dict[str, Any] | None, int]:
    try:
        return DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start + 1


def _is_job(value: dict[str, Any]) -> bool:
    return "job_id" in value and "time" in value


def boundary(data: bytes) -> int:
    """The offset after the last whole job, at which the JSON may be cut. Slurm writes a job's account first."""
    text, key = data.decode("latin-1"), len(data)  # one character for each byte
    for _ in range(MOST_TRIES):
        if (key := text.rfind('"account"', 0, key)) < 0:
            break
        value, end = _decode(text, max(text.rfind("{", 0, key), 0))
        if isinstance(value, dict) and _is_job(value):
            return end
    return 0


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    """The lines of one job, down to the brace that is indented like the one that opens it."""
    closing = lines[index].replace("{", "}")
    following = lines[index : index + MOST_LINES]
    return following[: next((count for count, line in enumerate(following, 1) if line.startswith(closing)), None)]
