"""`sacctmgr show events`: a Slurm cluster's size over time, and each node's time down."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import equipment, sacctmgr, values
from corehours.formats.personal import Personal
from corehours.formats.tokens import Mask, from_numpy
from corehours.problems import kinds
from corehours.tables import instants, integers, texts

COMMAND = (
    *("sacctmgr", "-P", "show", "events", "start={start}", "end={end}"),
    "format=Cluster,NodeName,TimeStart,TimeEnd,State,StateRaw,TRES,Reason",
)
COLUMNS = (
    equipment.SLURM_CLUSTER,
    *texts(node="`NodeName`; null in the cluster's own rows."),
    *instants(started_at="`TimeStart`.", ended_at="`TimeEnd`; null while the event is open."),
    *texts(
        kind="`installed` for the cluster's size, `down`, `planned_down` or `asleep`; null if left to a reservation.",
        state="`State`, such as `DOWN*` or `DRAIN`.",
        reason="`Reason`.",
        user_name="`User`: who set the state.",
        tres="`TRES`, as exported.",
    ),
    *integers(state_raw="`StateRaw`: the state and its flags as a number."),
    *equipment.EQUIPMENT_COLUMNS,
)

# In StateRaw. State shows at most one flag, as a suffix.
BASE, DOWN, FUTURE = 0xF, 1, 6
CLOUD, DRAIN, FAIL, MAINTENANCE = 0x80, 0x200, 0x2000, 0x8000
POWERED_DOWN, POWERING_UP, POWERING_DOWN = 0x1000, 0x4000, 0x40000
KINDS = ["installed", "down", "planned_down", None, "asleep"]  # as an Arrow array, it would load pandas at every start


def convert(rows: sacctmgr.Rows) -> dict[str, pa.Array]:
    started_at, ended_at = rows.stretch()
    state_raw = rows.integers("StateRaw")
    held = equipment.columns_from(rows.text["tres"], equipment.from_tres)
    rows.reject(values.unread(rows.text["tres"], held["cores"]), "TRES has no count of CPUs")
    rows.reading.warn(rows.lines[rows.keep & ~rows.has("tres")][:1], kinds.EVENT_WITHOUT_SIZE)
    return held | {
        "node": rows.text["nodename"],
        "started_at": started_at,
        "ended_at": ended_at,
        "kind": _kinds(rows, state_raw.fill_null(0).to_numpy()),
        "state_raw": state_raw,
        "user_name": rows.text["user"],
        **{name: rows.text[name] for name in ("state", "reason", "tres")},
    }


def _kinds(rows: sacctmgr.Rows, bits: np.ndarray) -> pa.Array:
    def shows(pattern: str) -> Mask:
        return values.matches(rows.text["state"], pattern)

    is_controller_away = values.mask(pc.match_substring(rows.text["reason"], "slurmctld disconnect"))
    is_size = ~rows.has("nodename") & ~rows.has("state") & (bits == 0) & ~is_controller_away
    is_maintenance = (bits & MAINTENANCE > 0) | shows(r"^MAINT|\$")
    is_off = (bits & (POWERED_DOWN | POWERING_DOWN | POWERING_UP) > 0) | shows("[~%#]")
    is_future = (bits & BASE == FUTURE) | shows("^FUTR|^FUTURE")
    stays_off = (bits & (CLOUD | DRAIN | FAIL) > 0) | (bits & BASE == DOWN) | is_future | shows("^(DOWN|DR|FAIL|CLOUD)")
    places = np.select([is_size, is_maintenance, is_off & ~stays_off, is_off | is_future], [0, 3, 4, 2], 1)
    return pa.array(KINDS).take(from_numpy(places))


EXPORT = sacctmgr.Export(COMMAND, ("NodeName", "TimeStart", "TimeEnd", "State", "TRES"), convert, free_text="reason")

FORMAT = sacctmgr.export_format(
    name="slurm_events",
    personal=Personal(actors=("user_name",), remarks=("reason",), since=()),
    row="a Slurm cluster's size for a time, or a node's time down, as exported",
    columns=COLUMNS,
    read=EXPORT.read,
    opening=sacctmgr.opening("Node ?Name", "(?:Time ?)?Start", "State|StateRaw|Reason"),
    header=sacctmgr.last_header,
    command=COMMAND,
    environment=sacctmgr.ENVIRONMENT,
    private_data=("events",),
)
