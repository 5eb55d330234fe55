"""Copies the archive without the people who are erased. A pack that does not hold them is only linked."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from corehours.archive.catalog import (
    CLOSED,
    ERASURE,
    NOTICED,
    REPRICING,
    SENDING,
    SENT,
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
from corehours.archive.packs import Place, compress, digest_of, read_frame
from corehours.archive.writer import ArchiveWriter
from corehours.engine.workers import Workers
from corehours.integrity.erasure.frames import scrubbed_frames
from corehours.integrity.erasure.people import Subject
from corehours.integrity.erasure.wording import hidden, hidden_in_json, hidden_within
from corehours.site.directory import SiteDirectory

# The fields of the catalog that hold what people typed or named.
FREE_TEXT: dict[type[Row], tuple[str, ...]] = {
    Segment: ("file",),
    Source: ("file",),
    SeenFile: ("path", "problem"),
}


def copy_archive(
    site: SiteDirectory, copy: SiteDirectory, subjects: Sequence[Subject], why: str, workers: Workers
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
        packs = {pack: catalog.segments("pack = ?", pack.name) for pack in old.packs() if not pack.is_retired}
        retired = []
        for pack, scrubbed in zip(packs, scrubbed_frames(site, old, packs.values(), subjects, workers), strict=True):
            segments = packs[pack]
            frames = _frames_of_closed_months(copy, segments)
            frames |= {each.id: (each, scrubbed[each.id]) for each in segments if each.id in scrubbed}
            if frames or _names_them(site.archive, pack, subjects):
                _move(site.archive, segments, frames, writer)
                catalog.save(pack._replace(is_retired=True))
                retired.append(pack.name)
            else:
                (copy.archive / pack.name).parent.mkdir(exist_ok=True)
                (copy.archive / pack.name).symlink_to(site.archive / pack.name)
            if writer.size > PACK_BYTES:
                writer.commit()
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


def _frames_of_closed_months(copy: SiteDirectory, segments: list[Segment]) -> Frames:
    frames = {}
    for segment in (each for each in segments if each.format == CLOSED):
        if digest_of(content := (copy.closed / segment.stamp / segment.file).read_bytes()) != segment.digest:
            frames[segment.id] = segment._replace(digest=digest_of(content), size=len(content)), compress(content)
    return frames


def _move(archive: Path, segments: list[Segment], frames: Frames, writer: ArchiveWriter) -> None:
    places: dict[str, Place] = {}
    for stored in segments:
        segment, frame = frames.get(stored.id) or (stored, read_frame(archive, stored))
        place = places.get(segment.digest) or places.setdefault(segment.digest, writer.add(frame))
        writer.catalog.save(segment._replace(pack=place.pack, pack_offset=place.offset, pack_size=place.size))
