"""Tells when a file is not what its folder is for, so that it gets one message and not one for each line."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import registry
from corehours.formats.format import CAPACITY, HEAD_BYTES, Chunk, Format, Reading, Refusal
from corehours.formats.listings import Listing
from corehours.problems import kinds

NO_JOBS = {
    "lsf_acct": "the file has no JOB_FINISH record, and so no hours; use lsb.acct, not lsb.events or lsb.stream",
    "pbs_acct": "the file has no E record of a job, and so no hours; use the server's accounting files whole",
}
PBS_DAY = re.compile(r"(?:^|/)\d{8}(?:\.[a-z]\w*)?$")


def refuse_other_content(expected: Format, cleaned: bytes) -> None:
    head = cleaned[:HEAD_BYTES]
    if expected.begins_at(head) is not None:
        return
    if other := registry.detect(head):
        raise _as_listing(other, head) or Refusal(
            f"this looks like {other.name}, not {expected.name}; move it to that format's folder"
        )
    # Rejecting millions of lines one by one would take more memory than any log does.
    if head.count(b"\n") > HEAD_BYTES // 16 and not re.search(b"^(?:%b)" % expected.opening, cleaned, re.MULTILINE):
        raise Refusal("from here on there are very many short lines, and no record")


def _as_listing(extract_format: Format, head: bytes) -> Listing | None:
    """The reader's refusal, if the text is only a listing of jobs. Moving that to another folder would not help."""
    try:
        if extract_format.evidence != CAPACITY:
            extract_format.read(Chunk(head[: head.rfind(b"\n") + 1]))
    except Refusal as refusal:
        return refusal if isinstance(refusal, Listing) else None
    return None


def warn_of_no_jobs(extract_format: Format, records: pa.Table, reading: Reading, file: str) -> None:
    """Warns if a file's first segment has records, but none of a job.

    Where a live log can begin like this, its `boundary` keeps that segment open.
    """
    if extract_format.name not in (*NO_JOBS, "gridengine_acct") or reading.problems:
        return
    if extract_format.name == "pbs_acct" and PBS_DAY.search(file):
        return  # the server writes a file each day, also when no job ends
    details = pc.sum(records[extract_format.detail]).as_py() or 0 if extract_format.detail else 0
    if len(records) == details and reading.ignored + details:
        cause = NO_JOBS.get(extract_format.name)
        reading.warn([1], kinds.NO_JOBS if cause else kinds.ALL_COMMENTED_OUT, cause or "")
