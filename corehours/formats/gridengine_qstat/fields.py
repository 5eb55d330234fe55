"""The fields of a job in qstat's output, and their names in its two forms."""

from dataclasses import dataclass

import pyarrow as pa

from corehours.formats.tokens import Indices, Mask
from corehours.tables import FLAG, INSTANT, INTEGER, NUMBER, TEXT, TEXT_MAP, Column

COMMAND = ("qstat", "-ext", "-urg", "-r", "-xml", "-u", "*")
ADVICE = "use qstat -ext -urg -r -xml -u '*'"


@dataclass(frozen=True)
class Listing:
    """The jobs of one file, or of several that are read as one, before their values are typed."""

    text: dict[str, pa.Array]  # times as `2024-03-31T20:00:00`
    ready: dict[str, pa.Array]  # columns that need no conversion
    lines: Indices
    files: Indices
    documents: Indices  # for each job, which of the joined outputs lists it
    document_count: int
    is_per_queue: Mask  # its slots are only those in one queue instance


# Column, heading in text, element in XML, type and meaning.
_FIELDS = (
    (
        "snapshot_at",
        None,
        None,
        INSTANT,
        "When qstat ran: the time in the file's name, else when the file was modified.",
    ),
    ("job_number", "job-ID", "JB_job_number", INTEGER, "Job number. Numbers wrap."),
    (
        "tasks",
        "ja-task-ID",
        "tasks",
        TEXT,
        "Array task, or a list of waiting ones such as `1-9:2,12`; null if the job is no array.",
    ),
    ("task_count", None, None, INTEGER, "Tasks that the row stands for; 1 if the job is no array."),
    ("job_name", "name", "JB_name", TEXT, "Job name. Text output cuts it at 10 characters."),
    ("user_name", "user", "JB_owner", TEXT, "Owner. Text output cuts it at 12 characters."),
    ("project", "project", "JB_project", TEXT, "Project. Text output cuts it at 16 characters."),
    ("department", "department", "JB_department", TEXT, "Department. Text output cuts it at 10 characters."),
    ("is_masked", None, None, FLAG, "The owner, project or department was shown as stars, and is null here."),
    ("state", "state", "state", TEXT, "State letters, such as `r`, `qw` or `dr`."),
    (
        "queue",
        "queue",
        "queue_name",
        TEXT,
        "`queue@host`; null unless the task holds slots. Text output cuts it at 30 characters.",
    ),
    ("job_class", "jclass", "jclass_name", TEXT, "Job class, in Univa and Altair Grid Engine."),
    ("granted_pe", None, None, TEXT, "Parallel environment granted; only in XML with `-r`."),
    (
        "slots",
        "slots",
        "slots",
        INTEGER,
        "Slots of each task, held or asked for. In XML with `-f`, those in this queue instance.",
    ),
    ("job_slots", None, None, INTEGER, "The task's slots over all its queue instances."),
    (
        "submitted_at",
        "submit/start",
        "JB_submission_time",
        INSTANT,
        "Submission; shown for waiting jobs, with `-urg` or without `-ext`.",
    ),
    ("started_at", None, "JAT_start_time", INSTANT, "Start; shown for running jobs, with `-urg` or without `-ext`."),
    ("deadline_at", "deadline", "JB_deadline", INSTANT, "Deadline for the start."),
    ("cpu_seconds", "cpu", "cpu_usage", NUMBER, "CPU time so far. Cumulative: never add it across snapshots."),
    ("mem_gb_seconds", "mem", "mem_usage", NUMBER, "Memory × CPU time so far; not a size."),
    ("io_gb", "io", "io_usage", NUMBER, "Data moved so far. Some systems never measure it, and always show 0."),
    ("priority", "prior", "JAT_prio", NUMBER, "Overall priority."),
    ("normalized_urgency", "nurg", "JB_nurg", NUMBER, "Urgency, from 0 to 1."),
    ("normalized_posix_priority", "npprior", "JB_nppri", NUMBER, "POSIX priority, from 0 to 1."),
    ("normalized_tickets", "ntckts", "JAT_ntix", NUMBER, "Tickets, from 0 to 1."),
    ("urgency", "urg", None, NUMBER, "Total urgency; only in text."),
    ("resource_urgency", "rrcontr", "JB_rrcontr", NUMBER, "Urgency from resource requests."),
    ("waiting_urgency", "wtcontr", "JB_wtcontr", NUMBER, "Urgency from time spent waiting."),
    ("deadline_urgency", "dlcontr", "JB_dlcontr", NUMBER, "Urgency from the deadline."),
    ("posix_priority", "ppri", "JB_priority", NUMBER, "Priority given with `-p`."),
    ("tickets", "tckts", "tickets", NUMBER, "All tickets."),
    ("job_override_tickets", "ovrts", "JB_override_tickets", NUMBER, "Override tickets given with `-ot`."),
    ("override_tickets", "otckt", "otickets", NUMBER, "Tickets from the override policy."),
    ("functional_tickets", "ftckt", "ftickets", NUMBER, "Tickets from the functional policy."),
    ("share_tree_tickets", "stckt", "stickets", NUMBER, "Tickets from the share tree."),
    ("job_share", None, "JB_jobshare", NUMBER, "Share given with `-js`; only in XML."),
    ("share", "share", "JAT_share", NUMBER, "Fraction of the system that the job is entitled to."),
    (
        "hard_requests",
        None,
        None,
        TEXT_MAP,
        "Resources required, as `gpu`, `master gpu` or `slave gpu`; only in XML with `-r`.",
    ),
    ("other_fields", None, None, TEXT_MAP, "Every other element of the job's XML, such as `soft_request h_rt`."),
)
COLUMNS = tuple(Column(name, kind, meaning) for name, _, _, kind, meaning in _FIELDS)
BY_HEADING = {heading: name for name, heading, *_ in _FIELDS if heading}
BY_ELEMENT = {element: name for name, _, element, *_ in _FIELDS if element}
