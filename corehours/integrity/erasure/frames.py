"""Overwrites the people who are erased in the archive's extracts, each content once and several at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from corehours.archive import stamps
from corehours.archive.catalog import CLOSED, Catalog, Segment
from corehours.archive.overwriting import Text
from corehours.archive.packs import erased_frame, read_segment
from corehours.archive.scrubbing import Scrubber, Unerasable
from corehours.engine.workers import Workers
from corehours.errors import Failure
from corehours.formats import registry
from corehours.formats.format import MEBIBYTE, Chunk
from corehours.integrity.erasure.people import Subject
from corehours.site.directory import SiteDirectory
from corehours.site.erased import in_any_case

PROCESS_BYTES, PROCESS_CONTENTS = 64 * MEBIBYTE, 100  # less of both does not repay starting processes


class Content(NamedTuple):
    """Bytes that are stored once, and so change for all the segments that share them."""

    sharers: list[Segment]
    contexts: dict[Segment, Chunk]  # for one of them in each format


def scrubbed_frames(
    site: SiteDirectory, old: Catalog, packs: Iterable[list[Segment]], subjects: Sequence[Subject], workers: Workers
) -> Iterator[dict[int, bytes]]:
    """For each pack's segments, the new frames of those that change, by id. What is found is added to the subjects."""
    by_pack = [_contents(site, old, segments) for segments in packs]
    contents, done = list(chain.from_iterable(by_pack)), 0
    is_long = len(contents) > PROCESS_CONTENTS or sum(each.sharers[0].size for each in contents) > PROCESS_BYTES
    sought = [Subject(each.login, each.person, each.uids, others=()) for each in subjects]
    with workers.as_processes() if is_long else nullcontext(workers) as scrubbers:
        results = scrubbers.map(partial(_scrubbed, site.archive, sought), contents)
        for own in by_pack:
            frames: dict[int, bytes] = {}
            for content, (frame, findings) in zip(own, results, strict=False):
                frames |= {segment.id: frame for segment in content.sharers if frame}
                for subject, found in zip(subjects, findings, strict=True):
                    subject.add(found)
                workers.progress("Erasing", done := done + 1, len(contents))
            yield frames


def _contents(site: SiteDirectory, old: Catalog, segments: list[Segment]) -> list[Content]:
    def context_of(segment: Segment) -> Chunk:
        zone, columns = site.config.zone_of(segment.cluster), site.config.cluster(segment.cluster).columns
        return Chunk(b"", zone, old.header_above(segment), stamps.time_of(segment.stamp, zone), columns)

    alike = defaultdict(list)
    for segment in (each for each in segments if each.format != CLOSED):
        alike[segment.digest].append(segment)
    return [
        Content(sharers, {one: context_of(one) for one in {each.format: each for each in sharers}.values()})
        for sharers in alike.values()
    ]


def _scrubbed(archive: Path, sought: Sequence[Subject], content: Content) -> tuple[bytes | None, list[Subject]]:
    """The content's new frame, if it changes; and each subject with what was found of them in it."""
    subjects = [replace(each, mentioned_in=set(), reworded=set()) for each in sought]
    data = before = read_segment(archive, content.sharers[0])
    for segment, context in content.contexts.items():
        # An unchanged listing on another day is other records, though it is stored once.
        listings = len({(each.cluster, each.stamp) for each in content.sharers if each.format == segment.format})
        for subject in subjects:
            data = _without(subject, segment, Text(registry.load(segment.format), context, data), listings)
            _note_mention(subject, segment, data)
    return None if data == before else erased_frame(data, content.sharers[0].digest), subjects


def _without(subject: Subject, segment: Segment, text: Text, listings: int) -> bytes:
    try:
        scrubbed = Scrubber(text, subject.person, subject.login, subject.uids).scrub()
    except Unerasable as error:
        line, cause = error.args
        raise Failure(f"{segment.file}, line {segment.first_line + line - 1}: {cause}; nothing was changed") from None
    subject.latest = max(subject.latest, scrubbed.latest)
    subject.records += scrubbed.records * listings
    subject.reworded.update(scrubbed.remarks)
    return scrubbed.data


def _note_mention(subject: Subject, segment: Segment, data: bytes) -> None:
    """Notes a file that still holds the login, in any letter case or as a part of a name."""
    word = rb"%b(?<![a-z0-9]%b)(?![a-z0-9])" % ((re.escape(subject.login.encode().lower()),) * 2)
    is_in_an_id = registry.load(segment.format).personal.ids and re.search(in_any_case(subject.login).encode(), data)
    if not subject.login.isdigit() and (is_in_an_id or re.search(word, data.lower())):
        subject.mentioned_in.add(segment.file)
