"""Slurm's `sacct`: one record for each attempt of a job, followed by its steps."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import HEAD_BYTES, Chunk, Format, Reading, Refusal, after_last_line
from corehours.formats.listings import refuse_listing
from corehours.formats.personal import AT_A_CELLS_START, QUOTED, TEXT_KEYS, Personal, Record, json_objects
from corehours.formats.slurm_sacct import (
    documents,
    fields,
    fixed_width,
    headers,
    json_fields,
    layout,
    records,
    saved,
    xdmod,
)
from corehours.formats.slurm_sacct.export import Export
from corehours.formats.slurm_sacct.layout import ADVICE, Layout, Section
from corehours.formats.tokens import Buffer, Indices
from corehours.problems import kinds

Cells = tuple[Layout, dict[str, pa.Array], Indices]  # each column's text, and the records' lines


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    sections = list(headers.sections(chunk.text, chunk.header, reading))
    batches: list[pa.RecordBatch] = []
    jobs_above = 0
    for section in sections:
        try:
            for found, text, lines in _cut_up(section, reading):
                export = Export(text, lines, found, reading)
                if len(lines):
                    batches.append(export.read(chunk.zone, jobs_above, is_below_header=section.has_header))
                    jobs_above += int((~export.is_step).sum())
                if section.has_header:
                    export.warn_of_lacks(section.line)
        except Refusal as refusal:
            if len(sections) == 1:
                raise
            blank = 0 if section.header else len(section.text) - len(section.text.lstrip(b"\n"))
            reading.reject([section.line + blank], str(refusal), kinds.WRONG_CONTENT)
    if batches:
        joined = batches[0] if len(batches) == 1 else pa.concat_batches(batches)
        reading.records = dict(zip(joined.schema.names, joined.columns, strict=True))
        _reject_jobs_inside_names(joined, reading)
    return reading


def _reject_jobs_inside_names(rows: pa.RecordBatch, reading: Reading) -> None:
    """Rejects what look like jobs between a job and its own steps.

    sacct lists a job's steps right below it, so what comes between is the rest of its name.
    """
    if not rows["job_index"].null_count or rows["job_name"].null_count == len(rows):
        return
    ids, lines = pc.coalesce(rows["job_id"], rows["job_id_raw"]).to_pylist(), rows["source_line"].to_numpy()
    is_inside = np.zeros(len(rows), bool)
    for step in np.flatnonzero(values.mask(rows["job_index"].is_null())):
        job_id, first = ids[step].partition(".")[0], max(step - layout.MOST_FORGED_LINES, 0)
        if job_id in ids[first:step]:
            job = ids.index(job_id, first, step)
            is_inside[job + 1 : step] |= np.array(
                [each.partition(".")[0] != job_id for each in ids[job + 1 : step]], bool
            )
    reading.reject(lines[is_inside], kinds.INSIDE_FREE_TEXT)
    reading.records = values.rows_where(reading.records, ~is_inside)


def _cut_up(section: Section, reading: Reading) -> Iterator[Cells]:
    if documents.is_json(section.text, section.header):
        yield json_fields.LAYOUT, *json_fields.split(documents.jobs(section, reading), reading)
    elif section.header:
        found = layout.layout_of(section.header)
        split = fixed_width.split if found.extents else saved.split if saved.is_saved(section, found) else records.split
        yield found, *split(section.text, found, section.line, reading)
    elif stretches := xdmod.stretches(section):
        for found, stretch in stretches:
            yield found, *records.split(stretch.text, found, stretch.line, reading)
    elif re.search(b"^(?:%b)" % layout.SREPORT, section.text[:HEAD_BYTES], re.MULTILINE):
        raise Refusal(f"this is sreport's output, which has totals and no jobs; {ADVICE}")
    else:
        for opening, cause in layout.LISTINGS.items():
            refuse_listing(section.text, opening, f"{cause}; {ADVICE}")
        raise Refusal(
            "there is no header line with JobID, and the columns are not in one of XDMoD's orders; add a header line "
            f"that names them, like JobID|User|..., or {ADVICE}"
        )


def header(data: bytes, earlier: bytes) -> bytes:
    found = headers.last(headers.find(Buffer(data), earlier), earlier)
    return documents.HEADER if documents.is_json(data, found) else found


def boundary(data: bytes, earlier: bytes) -> int:
    candidates = headers.find(Buffer(data), earlier)
    found = headers.last(candidates, earlier)
    if documents.is_json(data, found):
        return documents.boundary(data)
    return headers.clear_of(candidates, data, _before_last_job(data, found))


def _before_last_job(data: bytes, found: bytes) -> int:
    end = after_last_line(data, found)
    if found:
        with suppress(Refusal):
            return layout.last_job(data, end, layout.layout_of(found))
    elif last := xdmod.last_order(data[:end]):
        cut = layout.last_job(data, end, last)
        return cut if xdmod.last_order(data[:cut]) else 0  # a prompt on its own would be refused
    return end


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    return documents.excerpt(lines, index) if lines[index].strip() == "{" else records.excerpt(lines, index)


def _free_text(record: Record) -> Record:
    others = record["other_fields"] or ()
    return record | {"free_text": [value for title, value in others if re.search(TEXT_KEYS, title.lower())]}


PERSONAL = Personal(
    names=("user_name",),
    numbers=("uid", "gid"),
    groups=("unix_group", "account", "wckey"),
    texts=("job_name", "free_text"),
    mentions=("other_fields",),
    actors=("cancelled_by_uid",),
    reservations=("reservation",),
    since=("submitted_at", "started_at", "ended_at"),
    keyed_text=rf'"(?:\w*(?:{TEXT_KEYS})\w*|job|administrator|system){QUOTED}',
    sign=AT_A_CELLS_START,
    derive=_free_text,
    can_lose_text=True,
    pieces=json_objects("job_id"),
)

FORMAT = Format(
    name="slurm_sacct",
    personal=PERSONAL,
    scheduler="Slurm",
    evidence="jobs",
    row="an attempt of a Slurm job, or one of its steps, as exported",
    columns=fields.COLUMNS,
    read=read,
    sql=tuple(
        f"slurm_sacct/{name}"
        for name in ("submitted", "allocations", "with_keys", "believed", "spanned", "unstarted_tasks", "spans")
    ),
    opening=b"|".join((layout.TEXT_OPENING, layout.JSON)),
    cluster_column="slurm_cluster",
    chosen_by_users=("project",),
    group_by=("account",),
    detail="is_step",
    dedupe_time=("submitted_at",),
    has_undated_copies=True,
    when_copies_disagree=kinds.SLICES_DISAGREE,
    boundary=boundary,
    header=header,
    excerpt=excerpt,
    command=layout.COMMAND,
    environment=layout.ENVIRONMENT,
    private_data=("jobs",),
)
