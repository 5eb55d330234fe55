"""Copies the archive without the people who are erased. A pack that does not hold them is only linked."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from corehours.archive import stamps
from corehours.archive.catalog import (
    CLOSED,
    ERASURE,
    NOTICED,
    REPRICING,
    SENDING,
    SENT,
    Catalog,
    Note,
    Pack,
    Row,
    SeenFile,
    Segment,
    Source,
    catalog_at,
    catalog_path,
    open_catalog,
)
from corehours.archive.ingest import PACK_BYTES
from corehours.archive.manifest import read_manifest
from corehours.archive.overwriting import Text
from corehours.archive.packs import Place, compress, digest_of, erased_frame, read_frame, read_segment
from corehours.archive.scrubbing import Scrubber, Unerasable
from corehours.archive.writer import ArchiveWriter
from corehours.engine.workers import Progress
from corehours.errors import Failure
from corehours.formats import registry
from corehours.formats.format import Chunk
from corehours.integrity.erasure.people import Subject
from corehours.integrity.erasure.wording import hidden, hidden_in_json, hidden_within
from corehours.site.directory import SiteDirectory
from corehours.site.erased import in_any_case

# The fields of the catalog that hold what people typed or named.
FREE_TEXT: dict[type[Row], tuple[str, ...]] = {
    Segment: ("file",),
    Source: ("file",),
    SeenFile: ("path", "problem"),
}


def copy_archive(
    site: SiteDirectory, copy: SiteDirectory, subjects: Sequence[Subject], why: str, progress: Progress
) -> int:
    """Writes the archive into `copy` without these people, and returns how many packs were written again.

    The copy has its closed months already.
    """
    copy.record_version(has_erased=True)
    with (
        open_catalog(site.archive) as old,
        catalog_at(catalog_path(copy.archive)) as catalog,
        closing(ArchiveWriter(copy.archive, catalog)) as writer,
    ):
        for row in old.rows():
            catalog.save(_hidden(row, subjects))
        catalog.changes.clear()  # the checkpoint at the end holds them all
        packs, retired = [pack for pack in old.packs() if not pack.is_retired], []
        for done, pack in enumerate(packs, start=1):
            segments = catalog.segments("pack = ?", pack.name)
            frames = _scrubbed_frames(site, copy, old, segments, subjects)
            if frames or _names_them(site.archive, pack, subjects):
                _move(site.archive, segments, frames, writer)
                catalog.save(pack._replace(is_retired=True))
                retired.append(pack.name)
            else:
                (copy.archive / pack.name).parent.mkdir(exist_ok=True)
                (copy.archive / pack.name).symlink_to(site.archive / pack.name)
            if writer.size > PACK_BYTES:
                writer.commit()
            progress("Erasing", done, len(packs))
        for subject in subjects:
            subject.person.until = subject.latest
        erased = {"people": [asdict(each.person) for each in subjects], "packs": retired}
        catalog.note(ERASURE, hidden_within(why, subjects), json.dumps(erased))
        writer.commit(is_checkpoint=True)
    return len(retired)


def _hidden(row: Row, subjects: Sequence[Subject]) -> Row:
    if isinstance(row, Note):
        return _hidden_note(row, subjects)
    if isinstance(row, Segment) and row.format == CLOSED:
        return row
    texts = {name: getattr(row, name) for name in FREE_TEXT.get(type(row), ())}
    return row._replace(**{name: hidden_within(text, subjects) for name, text in texts.items() if text})  # type: ignore[arg-type]


def _hidden_note(note: Note, subjects: Sequence[Subject]) -> Note:
    if note.kind == ERASURE:
        return note._replace(subject=hidden_within(note.subject, subjects))
    if note.kind in (SENDING, SENT):
        period, _, group = note.subject.partition(" ")
        note = note._replace(subject=f"{period} {hidden('group_name', group, subjects)}")
    hide = hidden_in_json if note.kind in (REPRICING, NOTICED) else hidden_within
    return note._replace(content=hide(note.content, subjects))


def _names_them(archive: Path, pack: Pack, subjects: Sequence[Subject]) -> bool:
    manifest = read_manifest(archive, pack.name)
    return manifest is not None and any(_hidden(row, subjects) != row for row in manifest.rows)


Frames = dict[int, tuple[Segment, bytes]]  # by the segment's id


def _scrubbed_frames(
    site: SiteDirectory, copy: SiteDirectory, old: Catalog, segments: list[Segment], subjects: Sequence[Subject]
) -> Frames:
    """The new frames of those segments that the erasure changes.

    Equal content is stored once, so it changes for all who share it.
    """
    frames, alike = {}, defaultdict(list)
    for segment in segments:
        if segment.format != CLOSED:
            alike[segment.digest].append(segment)
        elif digest_of(content := (copy.closed / segment.stamp / segment.file).read_bytes()) != segment.digest:
            frames[segment.id] = segment._replace(digest=digest_of(content), size=len(content)), compress(content)
    for digest, sharers in alike.items():
        content = before = read_segment(site.archive, sharers[0])
        for segment in {each.format: each for each in sharers}.values():
            # An unchanged listing on another day is other records, though it is stored once.
            listings = len({(each.cluster, each.stamp) for each in sharers if each.format == segment.format})
            content = _scrubbed(site, old, segment, content, subjects, listings)
        if content != before:
            frame = erased_frame(content, digest)
            frames |= {segment.id: (segment, frame) for segment in sharers}
    return frames


def _scrubbed(
    site: SiteDirectory, old: Catalog, segment: Segment, data: bytes, subjects: Sequence[Subject], listings: int
) -> bytes:
    zone, columns = site.config.zone_of(segment.cluster), site.config.cluster(segment.cluster).columns
    context = Chunk(b"", zone, old.header_above(segment), stamps.time_of(segment.stamp, zone), columns)
    for subject in subjects:
        if not any(word.encode() in data for word in (subject.login, *subject.uids)) and not _may_be_in_an_id(
            subject, segment, data
        ):
            _note_mention(subject, segment, data)
            continue
        try:
            text = Text(registry.load(segment.format), context, data)
            scrubbed = Scrubber(text, subject.person, subject.login, subject.uids).scrub()
        except Unerasable as error:
            line, cause = error.args
            raise Failure(
                f"{segment.file}, line {segment.first_line + line - 1}: {cause}; nothing was changed"
            ) from None
        data, subject.latest = scrubbed.data, max(subject.latest, scrubbed.latest)
        subject.records += scrubbed.records * listings
        subject.reworded.update(scrubbed.remarks)
        _note_mention(subject, segment, data)
    return data


def _may_be_in_an_id(subject: Subject, segment: Segment, data: bytes) -> bool:
    return bool(registry.load(segment.format).personal.ids and re.search(in_any_case(subject.login).encode(), data))


def _note_mention(subject: Subject, segment: Segment, data: bytes) -> None:
    """Notes a file that still holds the login, in any letter case or as a part of a name."""
    login, lowered = subject.login.encode().lower(), data.lower()
    word = rb"%b(?<![a-z0-9]%b)(?![a-z0-9])" % ((re.escape(login),) * 2)
    if not login.isdigit() and (re.search(word, lowered) or _may_be_in_an_id(subject, segment, data)):
        subject.mentioned_in.add(segment.file)


def _move(archive: Path, segments: list[Segment], frames: Frames, writer: ArchiveWriter) -> None:
    places: dict[str, Place] = {}
    for stored in segments:
        segment, frame = frames.get(stored.id) or (stored, read_frame(archive, stored))
        place = places.get(segment.digest) or places.setdefault(segment.digest, writer.add(frame))
        writer.catalog.save(segment._replace(pack=place.pack, pack_offset=place.offset, pack_size=place.size))
