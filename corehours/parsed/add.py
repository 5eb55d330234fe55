"""Files an extract under `raw/`, knowing its format by its content. It tries the reader first, to refuse early."""

import filecmp
import os
import shutil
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
from corehours.parsed.segments import read_or_refuse
from corehours.site.directory import SiteDirectory


@dataclass(frozen=True)
class Added:
    target: Path
    is_new: bool
    is_dated_by_modification: bool


def detect(path: Path) -> Format:
    try:
        with open_stream(path) as stream:
            found = registry.detect(text.clean(stream.peek(HEAD_BYTES)))
    except Unreadable as cause:
        raise Failure(f"{path}: {cause}") from None
    if found is None:
        raise Failure(f"{path}: its content shows no format; name one with --format: {', '.join(registry.NAMES)}")
    return found


def add(site: SiteDirectory, path: Path, cluster: str, extract_format: Format) -> Added:
    modified = path.stat().st_mtime
    try:
        with open_stream(path) as stream:
            needs_stamp = extract_format.needs_stamp(stream.peek(HEAD_BYTES))
            if first := next(cut_up(stream, extract_format, b""), None):
                read_or_refuse(
                    extract_format, first.data, Chunk(b"", site.config.zone_of(cluster), stamp=modified), is_first=True
                )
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
