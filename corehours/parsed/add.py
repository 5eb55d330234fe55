"""Files an extract under `raw/`, knowing its format by its content. It tries the reader first, to refuse early."""

import filecmp
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from corehours.archive import stamps
from corehours.archive.extracts import LEFTOVER
from corehours.archive.segments import cut_up
from corehours.archive.streams import Unreadable, open_stream
from corehours.engine.files import writing
from corehours.errors import Failure
from corehours.formats import registry, text
from corehours.formats.format import HEAD_BYTES, Chunk, Format, Refusal
from corehours.formats.job_table import headings
from corehours.parsed.problems import rejections
from corehours.parsed.segments import read_bytes, read_or_refuse
from corehours.site.directory import SiteDirectory


@dataclass(frozen=True)
class Added:
    target: Path
    is_new: bool
    is_dated_by_modification: bool


def detect(path: Path, columns: Mapping[str, str]) -> Format:
    try:
        with open_stream(path) as stream:
            head = text.clean(stream.peek(HEAD_BYTES))
    except Unreadable as cause:
        raise Failure(f"{path}: {cause}") from None
    found = registry.detect(head)
    if headings.fit(head, columns) and not (found and _is_read_whole(found, head)):
        return registry.load("job_table")
    if found is None:
        raise Failure(f"{path}: its content shows no format; name one with --format: {', '.join(registry.NAMES)}")
    return found


def _is_read_whole(extract_format: Format, head: bytes) -> bool:
    """Whether a format rejects nothing in a file's beginning. A table may only share a heading with sacct's exports."""
    whole = head[: extract_format.boundary(head[:-1], b"")] if len(head) >= HEAD_BYTES else head
    return not rejections(read_bytes(extract_format, whole, Chunk(b""), is_first=True))


def columns_to_fill_in(site: SiteDirectory, path: Path, cluster: str) -> str:
    """The settings that would let a refused file be read as a table of jobs. Empty if it is no table."""
    with suppress(Unreadable), open_stream(path) as stream:
        return headings.lines_to_fill_in(
            text.clean(stream.peek(HEAD_BYTES)), cluster, site.config.cluster(cluster).columns
        )
    return ""


def add(site: SiteDirectory, path: Path, cluster: str, extract_format: Format) -> Added:
    modified = path.stat().st_mtime
    try:
        with open_stream(path) as stream:
            needs_stamp = extract_format.needs_stamp(stream.peek(HEAD_BYTES))
            if first := next(cut_up(stream, extract_format, b""), None):
                zone, columns = site.config.zone_of(cluster), site.config.cluster(cluster).columns
                read_or_refuse(extract_format, first.data, Chunk(b"", zone, b"", modified, columns), is_first=True)
    except (Unreadable, Refusal) as cause:
        raise Failure(f"{path}: {cause}") from None
    # In the name, a snapshot's time survives later copying.
    is_undated = needs_stamp and not stamps.stamp_in(path.name)
    name = f"{stamps.for_name(modified)}-{path.name}" if is_undated else path.name
    name = f"extract{name}.txt" if LEFTOVER.search(name) else name
    folder = site.raw / cluster / extract_format.name
    # Another file of the same name goes into a numbered folder, since a name may hold a time.
    places = (folder / name if attempt == 1 else folder / f"copy-{attempt}" / name for attempt in count(1))
    target = next(each for each in places if not each.exists() or filecmp.cmp(path, each, shallow=False))
    is_new = not target.exists()
    if is_new:
        with site.privately(), writing(target) as draft:
            shutil.copyfile(path, draft)
            status = path.stat()
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
    return Added(target, is_new, is_undated)
