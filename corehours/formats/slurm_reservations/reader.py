"""`sacctmgr show reservations`: Slurm's maintenance windows, and the time that it set aside for accounts."""

import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import equipment, sacctmgr, values
from corehours.formats.personal import Personal
from corehours.formats.slurm_reservations import hostlist
from corehours.formats.slurm_reservations.fields import COLUMNS

COMMAND = (
    *("sacctmgr", "-P", "show", "reservations", sacctmgr.OWN_CLUSTER, "start={start}", "end={end}"),
    "format=Cluster,Name,ID,TimeStart,TimeEnd,Flags,Nodenames,Associations,TRES,UnusedWall",
)


def convert(rows: sacctmgr.Rows) -> dict[str, pa.Array]:
    starts_at, ends_at = rows.stretch()
    rows.reject(~rows.has("name"), "the reservation has no name")
    nodes = values.by_value(rows.text["nodename"], _nodes)
    message = f"the list of nodes is damaged, or longer than the limit of {hostlist.MOST_NODES:,}"
    rows.reject(values.unread(rows.text["nodename"], nodes), message)
    association_ids = values.by_value(rows.text["assocs"], _association_ids)
    rows.reject(values.unread(rows.text["assocs"], association_ids), "Assocs is not a list of numbers")
    held = equipment.columns_from(rows.text["tres"], equipment.from_tres)
    # A reservation of licenses alone has neither.
    rows.reject(values.mask(held["cores"].is_null()) & rows.has("nodename"), "TRES has no count of CPUs")
    return held | {
        "reservation_id": rows.integers("ID"),
        "starts_at": starts_at,
        "ends_at": ends_at,
        "is_maintenance": _has_flag(rows, "MAINT"),
        "ignores_jobs": _has_flag(rows, "IGNORE_JOBS"),
        "nodes": nodes,
        "association_ids": association_ids,
        "unused_wall_seconds": values.numbers(rows.text["unusedwall"]),
        **{name: rows.text[name] for name in ("name", "flags", "tres")},
    }


def _has_flag(rows: sacctmgr.Rows, flag: str) -> pa.Array:
    return pc.match_substring_regex(rows.text["flags"], rf"\b{flag}\b").fill_null(False)


def _nodes(hostlists: pa.Array) -> pa.Array:
    return pa.array(map(hostlist.expand, hostlists.to_pylist()), pa.list_(pa.string()))


def _association_ids(lists: pa.Array) -> pa.Array:
    sound = values.only(lists, pc.match_substring_regex(lists, r"^,?-?\d{1,10}(,-?\d{1,10})*,?$")).to_pylist()
    ids = [text and [int(each) for each in text.split(",") if each.isdigit()] for text in sound]
    return pa.array(ids, pa.list_(pa.int64()))


EXPORT = sacctmgr.Export(COMMAND, ("Name", "TimeStart", "TimeEnd", "Flags", "TRES"), convert, free_text="name")

FORMAT = sacctmgr.export_format(
    name="slurm_reservations",
    personal=Personal(reservations=("name",), since=()),
    row="a Slurm reservation for a time in which it was not changed, as exported",
    columns=COLUMNS,
    read=EXPORT.read,
    opening=sacctmgr.opening("(?<!Node )(?<!TRES )Name", "(?:Time ?)?Start", "Flags|UnusedWall|Assocs|TRES(?! Name)"),
    header=sacctmgr.last_header,
    command=COMMAND,
    environment=sacctmgr.ENVIRONMENT,
    private_data=("reservations",),
)
