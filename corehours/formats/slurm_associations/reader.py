"""`sacctmgr show associations`: Slurm's tree of accounts and their users, at one instant."""

import numpy as np
import pyarrow as pa

from corehours.formats import equipment, sacctmgr, values
from corehours.formats.format import Chunk, Reading, Refusal, no_boundary
from corehours.formats.nodes import CUT_OFF, SNAPSHOT_AT, time_of
from corehours.formats.personal import Personal
from corehours.months import HOUR
from corehours.tables import integers, texts

COMMAND = (
    *("sacctmgr", "-P", "show", "associations", sacctmgr.OWN_CLUSTER),
    "format=Cluster,ID,Account,ParentName,User,Partition",
)
COLUMNS = (
    SNAPSHOT_AT,
    equipment.SLURM_CLUSTER,
    *integers(association_id="`ID`, by which reservations name it."),
    *texts(
        account="The account.",
        parent_account="`ParentName`; null for `root`, and in a user's row.",
        user_name="`User`; null in the account's own row.",
        partition="The partition, if the association is for only one.",
    ),
)


def convert(rows: sacctmgr.Rows) -> dict[str, pa.Array]:
    rows.reject(~rows.has("account"), "the association has no account")
    return {
        "association_id": rows.integers("ID"),
        "account": rows.text["account"],
        "parent_account": values.only(rows.text["parentname"], ~rows.has("user")),
        "user_name": rows.text["user"],
        "partition": rows.text["partition"],
    }


EXPORT = sacctmgr.Export(COMMAND, ("Account", "ParentName", "User"), convert)


def read(chunk: Chunk) -> Reading:
    at = time_of(chunk)
    reading = EXPORT.read(chunk)
    count = len(reading.records.get("source_line", ()))
    if not count:
        raise Refusal(f"the snapshot lists no association that can be read; {EXPORT.advice}")
    last_line = chunk.text.rstrip().rpartition(b"\n")[2]
    if 0 < last_line.count(b"|") < sacctmgr.last_header(chunk.text, b"").count(b"|"):
        raise Refusal(CUT_OFF)
    reading.records["snapshot_at"] = values.instants(np.full(count, at))
    reading.covers = [(at, at)]
    return reading


FORMAT = sacctmgr.export_format(
    name="slurm_associations",
    personal=Personal(names=("user_name",), groups=("account", "parent_account"), since=()),
    row="an account, or a user of one, in one snapshot of Slurm's associations",
    columns=COLUMNS,
    read=read,
    opening=sacctmgr.opening("Account", "Par(?:ent| )Name|Share"),
    boundary=no_boundary,
    needs_stamp=lambda data: True,
    command=COMMAND,
    rest_seconds=23 * HOUR,
    private_data=("accounts", "users"),
)
