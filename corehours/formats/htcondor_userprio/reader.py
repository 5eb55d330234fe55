"""HTCondor's `condor_userprio -l`: a running total of usage for each submitter and group."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import classads, values
from corehours.formats.format import Chunk, Format, Problem, Reading, Refusal
from corehours.formats.htcondor_userprio import fields, listings
from corehours.formats.htcondor_userprio.listings import Listings
from corehours.formats.personal import Personal, Record
from corehours.formats.text import clean
from corehours.formats.tokens import Buffer, Indices, Mask, from_numpy, offsets_of
from corehours.formats.values import Floats
from corehours.problems import kinds

Columns = dict[str, pa.Array]

COMMAND = ("condor_userprio", "-l", "-allusers")
ADVICE = f"use `{' '.join(COMMAND)}`"
TABLE = rb"Last Priority Update: "
NUMBERED = re.compile(rb"^(?:name|accountinggroup|accumulatedusage)\d+ *=", re.MULTILINE)
NO_GROUP = "<none>"
DEEPEST_GROUP = 16
WEIGHTED, PLAIN = "weighted_accumulated_usage_seconds", "accumulated_usage_seconds"


def read(*chunks: Chunk) -> Reading:
    reading = Reading()
    attributes = classads.scan(Buffer(b"".join(chunk.text for chunk in chunks)))
    stretches = listings.arrange(attributes)
    if not stretches and TABLE in attributes.buffer.text:
        raise Refusal(f"this is the table that condor_userprio shows, with rounded hours and no year; {ADVICE}")
    strays = attributes.strays
    reading.reject(strays[classads.run_starts(strays - np.arange(len(strays)))] + 1, classads.STRAY, kinds.STRAY_LINE)
    is_several = len(chunks) > 1
    if is_several and not _is_snapshot_each(stretches, chunks):
        raise Refusal("these files do not hold one listing each")
    read_each = [(each, _columns(each, each.snapshots * is_several)) for each in stretches]
    is_stamped = all(chunk.stamp is not None for chunk in chunks) and (is_several or _is_one_snapshot(read_each))
    stamps = np.array([chunk.stamp for chunk in chunks]) if is_stamped else None
    parts = [_keep_sound(each, columns, stamps, reading) for each, columns in read_each]
    if parts:
        reading.records = values.stacked(parts)
        _warn_of_shape(reading)
    return reading


def _is_snapshot_each(stretches: list[Listings], chunks: Sequence[Chunk]) -> bool:
    """Whether the snapshots begin just where the files do."""
    if len(stretches) != 1:
        return False
    (found,) = stretches
    starts = offsets_of(np.array([len(chunk.text) for chunk in chunks[:-1]]))
    firsts = np.searchsorted(found.lines, np.searchsorted(found.attributes.buffer.line_ends, starts))
    return np.array_equal(firsts, np.searchsorted(found.lines, found.snapshot_lines))


def _columns(found: Listings, files: Indices) -> Columns:
    columns = classads.typed(found.raw, fields.FIELDS)
    if found.numbers is None:
        is_collector = values.mask(pc.equal(columns["my_type"], "Accounting"))
        shapes = np.select([is_collector, _has(columns["submitter_number"])], [1, 2], 3)
    else:
        shapes = np.zeros(found.count, np.int64)
        columns["submitter_number"] = from_numpy(found.numbers)
    columns["shape"] = pa.array(["numbered", "collector", "modular", "direct"]).take(from_numpy(shapes))
    columns["is_group"] = pc.coalesce(columns["is_group"], pc.invert(pc.match_substring(columns["name"], "@")))
    has_no_priority = values.mask(columns["is_group"]) & (values.floats(columns["priority"]) == 0)
    columns["is_rollup"] = from_numpy(_any_in_snapshot(found, has_no_priority))
    columns["ceiling"] = values.unless(columns["ceiling"], -1)
    columns["floor"] = values.unless(columns["floor"], 0)
    columns["other_attributes"] = found.others(files)
    columns["source_line"] = from_numpy(found.record_lines + 1)
    return columns | _split_names(columns, files)


def _split_names(columns: Columns, files: Indices) -> Columns:
    is_group = columns["is_group"]
    groups = pc.ascii_lower(columns["name"])
    local = pc.list_element(pc.split_pattern(columns["name"].fill_null(""), "@", max_splits=1, reverse=True), 0)
    account = pc.if_else(is_group, groups, pc.ascii_lower(columns["accounting_group"]))
    # Old versions don't say which group was charged: it is the deepest listed one that the name starts with.
    rest = pc.ascii_lower(local)
    for _ in range(DEEPEST_GROUP):
        if not account.null_count or not rest.is_valid().true_count:
            break
        rest = values.extract(rest, r"^(?P<parent>.*)\.[^.]*$")["parent"]
        is_listed = pc.is_in(_in_file(rest, files), _in_file(groups, files).filter(is_group))
        account = pc.coalesce(account, values.only(rest, is_listed))
    account = account.fill_null(NO_GROUP)
    prefix = pc.binary_join_element_wise(account, "", ".")
    buffer, starts, ends = listings.as_buffer(local)
    middles = np.minimum(starts + pc.binary_length(prefix).to_numpy(), ends)
    has_prefix = values.mask(pc.equal(pc.ascii_lower(buffer.cut(starts, middles)), prefix))
    user = buffer.cut(np.where(has_prefix, middles, starts), ends)
    return {"account": account, "user_name": values.only(user, pc.invert(is_group))}


def _in_file(names: pa.Array, files: Indices) -> pa.Array:
    return pc.binary_join_element_wise(from_numpy(files).cast(pa.string()), names, " ")


def _is_one_snapshot(stretches: list[tuple[Listings, Columns]]) -> bool:
    """Whether the text holds only one snapshot. Copies of it count as one."""
    if sum(len(found.firsts) - 1 for found, _ in stretches) == 1:
        return True
    tables = [
        pa.table({name: columns[name][start:end] for name in ("name", WEIGHTED, PLAIN, "begin_usage_at")})
        for found, columns in stretches
        for start, end in pairwise(found.firsts)
    ]
    return all(table.equals(tables[0]) for table in tables)


def _keep_sound(found: Listings, columns: Columns, stamps: Floats | None, reading: Reading) -> Columns:
    """Gives each snapshot its time, and sets aside the snapshots and records that would mislead."""
    lines = found.snapshot_lines + 1
    updated = values.epoch_seconds(columns["updated_at"])
    times = _largest(found, updated)
    is_whole = ~_reject_cut_off(found, columns, times, reading)
    is_timeless = is_whole & np.isnan(times)
    if stamps is None:
        last, begin = (values.epoch_seconds(columns[name]) for name in ("last_usage_at", "begin_usage_at"))
        times = np.where(is_timeless, _largest(found, np.fmax(last, begin)), times)
        reading.warn(lines[is_timeless & (times > 0)], kinds.DATED_BY_USAGE)
        cause = "this snapshot has no time of its own; save each snapshot in a file with the time in its name"
        reading.reject(lines[is_timeless & np.isnan(times)], cause, kinds.BAD_VALUE)
    else:
        times = np.where(is_timeless, stamps, times)
    is_timed = (is_whole & (times > 0))[found.snapshots]
    keep = reading.reject_faulty(found.record_lines + 1, _faults(found, columns), is_timed)
    reading.covers += [(at, at) for at in times[np.unique(found.snapshots[keep])].tolist()]
    columns["snapshot_at"] = values.instants(times[found.snapshots])
    columns["updated_at"] = pc.coalesce(columns["updated_at"], columns["snapshot_at"])
    return values.rows_where(columns, keep)


def _reject_cut_off(found: Listings, columns: Columns, times: Floats, reading: Reading) -> Mask:
    """Rejects each numbered snapshot that is cut off, and returns which those are.

    Submitters missing from one would look deleted, so none of it is kept.
    """
    if found.numbers is None:
        return np.zeros(len(times), bool)
    stated = _largest(found, values.floats(values.numbers(found.raw["NumSubmittors"])))
    # Sorted lines end with the weighted totals, long after the last name.
    last_places = found.places[np.append(np.searchsorted(found.lines, found.snapshot_lines[1:]), 0) - 1]
    ends_in_totals = (last_places == listings.KNOWN.index("WeightedAccumulatedUsage"))[found.snapshots]
    has_total = _has(columns[WEIGHTED]) | (_has(columns[PLAIN]) & ~ends_in_totals)
    whole = np.add.reduceat((_has(columns["name"]) & has_total).astype(np.int64), found.firsts[:-1])
    is_cut_off = ~(whole >= stated) | np.isnan(times)
    for each in np.flatnonzero(is_cut_off):
        lack = f"{whole[each]} of its {stated[each]:.0f} records are whole"
        lack = "it has no LastUpdate" if np.isnan(times[each]) else lack
        lack = "it has no NumSubmittors" if np.isnan(stated[each]) else lack
        line = int(found.snapshot_lines[each]) + 1
        reading.problems.append(Problem(line, kinds.DAMAGED_RECORD, f"this snapshot is cut off or damaged: {lack}"))
    return is_cut_off


def _faults(found: Listings, columns: Columns) -> dict[str, Mask]:
    """Each reason to reject a record, with the records that it applies to.

    A total that seems to vanish, or to begin anew, would be charged again in full.
    """
    faults = {"the record has no Name": ~_has(columns["name"])}
    for name in ("WeightedAccumulatedUsage", "AccumulatedUsage", "BeginUsageTime", "LastUpdate"):
        text = found.raw[name]
        is_unread = _has(text) & ~(values.floats(values.numbers(text)) >= 0)
        faults[f"the record's {name} is negative or not a number"] = is_unread
    has_weighted, has_begin = _has(columns[WEIGHTED]), _has(found.raw["BeginUsageTime"])
    has_total = has_weighted | _has(columns[PLAIN])
    is_collector = values.mask(pc.equal(columns["shape"], "collector"))  # lists a new user with no totals
    has_usage = _has(columns["begin_usage_at"]) | _has(columns["last_usage_at"])
    is_new = ~has_usage & _has(columns["priority_factor"])  # so does the direct query, even once it holds cores
    is_last = np.isin(np.arange(found.count), found.firsts[1:] - 1) & (found.numbers is None)
    is_short = is_last | _has(columns["weighted_resources_used"])
    lacks_weighted = has_total & ~has_weighted & _any_in_snapshot(found, has_weighted)
    return faults | {
        "the record has no AccumulatedUsage": ~has_total & ~is_collector & ~is_new,
        "the record has no BeginUsageTime": has_total & ~has_begin & _any_in_snapshot(found, has_begin),
        "the record is cut off or damaged: it has no WeightedAccumulatedUsage": lacks_weighted & is_short,
    }


def _warn_of_shape(reading: Reading) -> None:
    columns = reading.records
    lines = columns["source_line"].to_numpy()
    reading.warn(lines[values.mask(pc.equal(columns["shape"], "collector"))][:1], kinds.LISTED_BY_COLLECTOR, ADVICE)
    reading.warn(lines[~_has(columns[WEIGHTED]) & (values.floats(columns[PLAIN]) > 0)][:1], kinds.USAGE_UNWEIGHTED)


def _has(column: pa.Array) -> Mask:
    return values.mask(column.is_valid())


def _largest(found: Listings, numbers: Floats) -> Floats:
    return np.fmax.reduceat(numbers, found.firsts[:-1])


def _any_in_snapshot(found: Listings, flags: Mask) -> Mask:
    return np.logical_or.reduceat(flags, found.firsts[:-1])[found.snapshots]


def needs_stamp(data: bytes) -> bool:
    # In a large numbered listing, LastUpdate lies beyond the bytes that are shown here.
    folded = data.lower()
    return b"lastupdate" not in folded and not NUMBERED.search(folded)


def boundary(data: bytes, header: bytes) -> int:
    if data.count(b"LastUpdate") < 2:
        return 0
    try:
        stretches = listings.arrange(classads.scan(Buffer(clean(data[: data.rfind(b"\n") + 1]))))
    except Refusal:
        return 0
    starts = [line for found in stretches for line in found.snapshot_lines]
    return int(Buffer(data).line_starts[starts[-1]]) if len(starts) > 1 else 0


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    text = "".join(line.rstrip("\r\n") + "\n" for line in lines).encode(errors="backslashreplace")
    for found in listings.arrange(classads.scan(Buffer(text))):
        for record in found.records[found.lines == index]:
            return [lines[line] for line in found.lines[found.records == record]]
    return lines[index : index + 1]


def _with_login(record: Record) -> Record:
    return record | {"login": re.sub(r"^(nice-user\.)?(group_\w+\.)?", "", record["user_name"] or "")}


PERSONAL = Personal(
    names=("login",),
    mentions=("name", "user_name", "other_attributes"),
    since=("begin_usage_at", "last_usage_at"),  # one total must keep one name, or its growth is lost
    derive=_with_login,
    reaches_the_next=True,
)

FORMAT = Format(
    name="htcondor_userprio",
    personal=PERSONAL,
    scheduler="HTCondor",
    evidence="counters",
    row="a submitter or a group in one listing of `condor_userprio -l`, as read",
    columns=fields.COLUMNS,
    read=read,
    sql=("htcondor_userprio/gains", "htcondor_userprio/spans"),
    settings=("capacity_settings",),
    # A job has an AccountingGroup too, but never a numbered one, and none of the others.
    opening=rb"(?i:(?:(?:Weighted)?AccumulatedUsage|BeginUsageTime|IsAccountingGroup|PriorityFactor)\d*"
    rb"|AccountingGroup\d+|NumSubmittors) *=|" + TABLE,
    chosen_by_users=("account",),
    group_by=("account",),
    boundary=boundary,
    needs_stamp=needs_stamp,
    excerpt=excerpt,
    command=COMMAND,
)
