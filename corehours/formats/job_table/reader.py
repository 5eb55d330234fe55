"""A table of jobs from any source: CSV with a header, and a row for each ended run."""

from corehours.formats import values
from corehours.formats.format import Chunk, Format, Reading, Refusal
from corehours.formats.job_table import fields, headers, headings, rows
from corehours.formats.job_table.cells import cells_of
from corehours.formats.job_table.headers import Header
from corehours.formats.job_table.records import Records
from corehours.formats.personal import AT_A_CELLS_START, Personal, Record
from corehours.problems import kinds

NO_HEADER = (
    "there is no header; above the jobs, put a line that names the columns, like user_name,started_at,ended_at,cores"
)


def read(chunk: Chunk) -> Reading:
    reading = Reading()
    if chunk.header:
        header, index = Header.unpacked(chunk.header), None
    elif found := headers.opening(chunk.text):
        header, index = found.header, found.line_index
        reading.reject(found.rows_above, "the row is above the header")
    elif chunk.text.strip():
        raise Refusal(NO_HEADER)
    else:
        return reading
    all_rows = rows.rows_of(chunk.text, header.delimiter)
    sections, parts = list(headers.sections(all_rows, header, index)), []
    for section in sections:
        try:
            places = headings.places_of(section.header, chunk.columns)
        except Refusal as refusal:
            if len(sections) == 1:
                raise
            reading.reject([section.line or 1], str(refusal), kinds.WRONG_CONTENT)
            continue
        if section.line and (absent := headings.missing(section.header, chunk.columns)):
            reading.warn([section.line], kinds.HEADING_MISSING, ", ".join(absent))
        parts.append(Records(cells_of(all_rows, section, reading), section.header, places, reading).read(chunk.zone))
    reading.records = values.stacked(parts)
    return reading


def _free_text(record: Record) -> Record:
    return record | {"free_text": [cell for _, cell in record["other_fields"] or ()]}


PERSONAL = Personal(
    names=("user_name",),
    groups=("account", "project"),
    texts=("free_text",),
    mentions=("other_fields",),
    remarks=("state",),
    ids=("job_id",),
    since=("submitted_at", "started_at", "ended_at"),
    sign=AT_A_CELLS_START,
    derive=_free_text,
    has_records_of_groups=True,
)

FORMAT = Format(
    name="job_table",
    personal=PERSONAL,
    scheduler="a table of jobs",
    evidence="jobs",
    row="a row of a table of jobs",
    columns=fields.COLUMNS,
    read=read,
    sql=("job_table/repeats", "job_table/look_alikes", "job_table/spans"),
    opening=headings.OPENING,
    group_by=("account", "project"),
    dedupe_time=("started_at", "ended_at", "submitted_at"),
    has_only_ended_jobs=True,
    takes_columns=True,
    counts_equal_rows=True,
    boundary=headers.boundary,
    header=headers.last_header,
    excerpt=rows.excerpt,
)
