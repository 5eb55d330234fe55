"""`lfs quota`: the quotas of Lustre, under a title for each owner, or with `-a` under one for all."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.format import Chunk, Reading, Refusal
from corehours.formats.storage_quotas import fields
from corehours.formats.storage_quotas.fields import Listed
from corehours.formats.tokens import Buffer, Indices
from corehours.problems import kinds

OPENING = rb"Disk (?:quotas for \w+ .*:|\w+ quotas)[ \t]*\r?$| *Filesystem +(?:quota_id +)?(?:kbytes|used) +b?quota "
ADVICE = "take it with `lfs quota -a -g MOUNT` or `lfs quota -g GROUP MOUNT`, and neither -h nor -q"
TITLE = r"^Disk (?:quotas for )?(?P<kind>\w+) (?:quotas|(?P<name>.+) \(\w+ (?P<number>\d+)\):)$"
KINDS = {"usr": fields.USER, "user": fields.USER, "grp": fields.GROUP, "group": fields.GROUP, "prj": fields.PROJECT}
TARGET = r"-(MDT|OST)[0-9a-f]{4}|_UUID$"  # with -v. Its figures are in the total already
REMARK = rf"^(Filesystem |Some errors happened|Total allocated|/\S*$)|is using default|{TARGET}"
FIGURES = 8  # use, two limits and grace; of space, and then of files


def listed(chunk: Chunk, reading: Reading) -> list[Listed]:
    lines = pc.ascii_trim_whitespace(Buffer(chunk.text).lines().fill_null(""))
    if values.matches(lines, r"^Filesystem +(quota_id +)?used ").any():
        raise Refusal(f"the sizes are rounded; {ADVICE}")
    titles = np.flatnonzero(values.matches(lines, TITLE))
    if not len(titles):
        raise Refusal(f"no title names an owner; {ADVICE}")
    words = pc.ascii_split_whitespace(lines)
    ends, counts = words.offsets.to_numpy()[1:], pc.list_value_length(words).to_numpy()
    rows = np.flatnonzero((counts >= FIGURES) & (counts <= FIGURES + 2))
    rows = rows[(rows > titles[0]) & values.matches(words.values.take(ends[rows] - FIGURES), r"^\[?\d")]
    others = np.setdiff1d(np.flatnonzero(values.mask(pc.not_equal(lines, ""))), np.concatenate((rows, titles)))
    reading.reject(others[~values.matches(lines.take(others), REMARK)] + 1, "the line is no whole row of lfs quota")
    under = np.searchsorted(titles, rows) - 1
    reading.reject(np.delete(titles, under) + 1, "the title has no row of figures")
    title = {name: each.take(under) for name, each in values.extract(lines.take(titles), TITLE).items()}
    is_of_all = values.mask(title["name"].is_null())

    def word(place: int | Indices) -> pa.Array:
        """Counted from each row's first figure, and so back to a long mount point that has the line above."""
        return words.values.take(ends[rows] - FIGURES + place)

    mount, used, soft, hard, files = word(-1 - is_of_all), word(0), word(1), word(2), word(4)
    numbers = np.where(is_of_all, rows, titles[under]) + 1
    is_total = ~values.matches(mount, TARGET)
    is_unreliable = np.any([values.mask(pc.starts_with(each, "[")) for each in (used, soft, hard)], axis=0)
    lacks_files = values.mask(pc.starts_with(files, "["))
    is_kept = is_total & ~is_unreliable
    reading.ignored += int((~is_total).sum())
    reading.reject(numbers[is_total & is_unreliable], "", kinds.UNRELIABLE_READING)
    reading.warn(numbers[is_kept & lacks_files][:1], kinds.UNRELIABLE_FILES)
    owner_kinds = pa.array(KINDS.values()).take(pc.index_in(title["kind"], pa.array(KINDS)))
    names = values.only(pc.coalesce(title["name"], word(-1)), owner_kinds.is_valid())
    texts = fields.by_kind(owner_kinds, names, title["number"]) | {
        "used": pc.ascii_rtrim(used, "*"),
        "files": values.only(pc.ascii_rtrim(files, "*"), ~lacks_files),
        "file_system": pc.ascii_rtrim(mount, "/"),
    }
    return [
        Listed(
            lines=numbers[is_kept],
            times=np.full(is_kept.sum(), fields.time_of(chunk)),
            limits=(soft.filter(is_kept), hard.filter(is_kept)),
            unit_bytes=fields.KIB,
            **values.rows_where(texts, is_kept),
        )
    ]


def excerpt(lines: Sequence[str], index: int) -> Sequence[str]:
    """An owner's title, and the lines up to the next one."""
    return [lines[index], *takewhile(lambda line: re.match(r"(?!Disk ).", line), islice(lines, index + 1, None))]
