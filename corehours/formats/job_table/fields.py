"""The columns that a table of jobs may have, and those that it needs."""

from collections.abc import Collection

from corehours.tables import TEXT_MAP, Column, instants, integers, numbers, texts

FIELDS = (
    *texts(
        job_id="The job. An array's tasks may share one.",
        user_name="The user.",
        account="The account.",
        project="The project.",
        queue="Queue or partition.",
        qos="Quality of service.",
        state="The source's word for how the run ended.",
    ),
    *instants(
        submitted_at="When the job was submitted.",
        eligible_at="When holds and dependencies let it start.",
        started_at="When it started, else its end less `wall_seconds`; null if it never did.",
        ended_at="When it ended, else its start plus `wall_seconds`.",
    ),
    *numbers(wall_seconds="Time for which it held cores, as stated.", cores="Cores of the whole job.", gpus="GPUs."),
    *texts(gpu_type="The GPUs' model."),
    *integers(nodes="Hosts used."),
    *numbers(memory_gib="Memory of the whole job.", cpu_seconds="CPU time consumed."),
)
NAMES = tuple(column.name for column in FIELDS)
COLUMNS = (
    *FIELDS,
    Column("other_fields", TEXT_MAP, "The cells of all other columns, by heading."),
    *integers(table_number="Counts the headers down to this row, from 1: tables may be joined in one file."),
)

OWNERS = ("user_name", "account", "project")
RUN_TIMES = ("started_at", "ended_at", "wall_seconds")


def lacking(names: Collection[str]) -> list[str]:
    """What a table with these columns still needs, in words."""
    is_there = {
        "cores": "cores" in names,
        f"one of {', '.join(OWNERS)}": any(name in names for name in OWNERS),
        f"two of {', '.join(RUN_TIMES)}": sum(name in names for name in RUN_TIMES) >= 2,
    }
    return [need for need, is_met in is_there.items() if not is_met]
