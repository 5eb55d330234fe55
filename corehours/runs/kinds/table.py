"""Kinds of run. A month's many spans have few distinct users, queues and so on, so rules are applied to those."""

from corehours.formats import registry
from corehours.measures import DIMENSIONS
from corehours.runs.columns import EVIDENCE, FORMAT, HAS_CAPACITY, IS_FAILED, IS_RESERVED_IDLE, USER
from corehours.tables import CLUSTER, MONTH, TEXT, Table, flags, integers, numbers, texts

(KIND,) = integers(span_kind="A hash of all that the spans of one kind have in common.")

# What a span shares with others of its kind, as the span has it.
SHARED = (
    *texts(role="`run`, `subtask` (CPU of a part of a run), `usage`, `wait`, `capacity`, or `note` (only a problem)."),
    *(CLUSTER, FORMAT, EVIDENCE, USER, *DIMENSIONS),
    *texts(**dict.fromkeys(("unix_group", "department", "user_group"), "For `group_by`.")),
    *texts(typed_gpus="GPUs by type, as `a100=1,v100=3`, unless `gpu_type` names the type of them all."),
    *(IS_FAILED, HAS_CAPACITY, IS_RESERVED_IDLE),
)
SHARED_NAMES = tuple(each.name for each in SHARED)
# The texts among them that come from outside, and so may be long and alike.
SHARED_TEXTS = tuple(
    each.name for each in SHARED if each.type == TEXT and each.name not in ("role", "format", "evidence")
)

DOUBTS = (
    *integers(unknown_measures="The bits of the measures that the records lack. It keeps those apart from others."),
    *texts(doubt="The code of the records' problem."),
)

KIND_COLUMNS = (
    KIND,
    *SHARED,
    *numbers(all_gpus="With `typed_gpus`, how many GPUs there are of any type or none."),
    *texts(job_size="The runs' band of cores."),
    *flags(is_measured="CPU time is known."),
    *DOUBTS,
)

KINDS_OF = {
    name: Table(
        f"{name}_kinds",
        "cache/spans",
        "a kind of span, and a month that such spans reach",
        (MONTH.meaning("The month of the spans' dedupe times."), *texts(reached_month="As `2024-03`."), *KIND_COLUMNS),
        is_monthly=True,
    )
    for name in registry.OF_USAGE
}
