"""The fields of a job in qstat's output, and their names in its two forms."""

from dataclasses import dataclass

import pyarrow as pa

from corehours.formats.tokens import Indices, Mask
from corehours.tables import TEXT_MAP, Column, instants, integers, numbers, texts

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


COLUMNS = (
    *instants(snapshot_at="When qstat ran: the time in the file's name, else when the file was modified."),
    *integers(job_number="Job number. Numbers wrap."),
    *texts(tasks="Array task, or a list of waiting ones such as `1-9:2,12`; null if the job is no array."),
    *integers(task_count="Tasks that the row stands for; 1 if the job is no array."),
    *texts(
        job_name="Job name. Text output cuts it at 10 characters.",
        user_name="Owner. Text output cuts it at 12 characters.",
        project="Project. Text output cuts it at 16 characters.",
        department="Department. Text output cuts it at 10 characters.",
        state="State letters, such as `r`, `qw` or `dr`.",
        queue="`queue@host`; null unless the task holds slots. Text output cuts it at 30 characters.",
        job_class="Job class, in Univa and Altair Grid Engine.",
        granted_pe="Parallel environment granted; only in XML with `-r`.",
    ),
    *integers(
        slots="Slots of each task, held or asked for. In XML with `-f`, those in this queue instance.",
        job_slots="The task's slots over all its queue instances.",
    ),
    *instants(
        submitted_at="Submission; shown for waiting jobs, with `-urg` or without `-ext`.",
        started_at="Start; shown for running jobs, with `-urg` or without `-ext`.",
        deadline_at="Deadline for the start.",
    ),
    *numbers(
        cpu_seconds="CPU time so far. Cumulative: never add it across snapshots.",
        mem_gb_seconds="Memory × CPU time so far; not a size.",
        io_gb="Data moved so far. Some systems never measure it, and always show 0.",
        priority="Overall priority.",
        normalized_urgency="Urgency, from 0 to 1.",
        normalized_posix_priority="POSIX priority, from 0 to 1.",
        normalized_tickets="Tickets, from 0 to 1.",
        urgency="Total urgency; only in text.",
        resource_urgency="Urgency from resource requests.",
        waiting_urgency="Urgency from time spent waiting.",
        deadline_urgency="Urgency from the deadline.",
        posix_priority="Priority given with `-p`.",
        tickets="All tickets.",
        job_override_tickets="Override tickets given with `-ot`.",
        override_tickets="Tickets from the override policy.",
        functional_tickets="Tickets from the functional policy.",
        share_tree_tickets="Tickets from the share tree.",
        job_share="Share given with `-js`; only in XML.",
        share="Fraction of the system that the job is entitled to.",
    ),
    Column("hard_requests", TEXT_MAP, "Resources required, by name; only in XML with `-r`."),
    Column("other_fields", TEXT_MAP, "Every other element of the job's XML, such as `soft_request h_rt`."),
)

# Column, heading in text, element in XML.
_NAMES = (
    ("job_number", "job-ID", "JB_job_number"),
    ("priority", "prior", "JAT_prio"),
    ("normalized_urgency", "nurg", "JB_nurg"),
    ("normalized_posix_priority", "npprior", "JB_nppri"),
    ("normalized_tickets", "ntckts", "JAT_ntix"),
    ("urgency", "urg", None),
    ("resource_urgency", "rrcontr", "JB_rrcontr"),
    ("waiting_urgency", "wtcontr", "JB_wtcontr"),
    ("deadline_urgency", "dlcontr", "JB_dlcontr"),
    ("posix_priority", "ppri", "JB_priority"),
    ("job_name", "name", "JB_name"),
    ("user_name", "user", "JB_owner"),
    ("project", "project", "JB_project"),
    ("department", "department", "JB_department"),
    ("state", "state", "state"),
    ("submitted_at", "submit/start", "JB_submission_time"),
    ("started_at", None, "JAT_start_time"),
    ("deadline_at", "deadline", "JB_deadline"),
    ("cpu_seconds", "cpu", "cpu_usage"),
    ("mem_gb_seconds", "mem", "mem_usage"),
    ("io_gb", "io", "io_usage"),
    ("tickets", "tckts", "tickets"),
    ("job_override_tickets", "ovrts", "JB_override_tickets"),
    ("job_share", None, "JB_jobshare"),
    ("override_tickets", "otckt", "otickets"),
    ("functional_tickets", "ftckt", "ftickets"),
    ("share_tree_tickets", "stckt", "stickets"),
    ("share", "share", "JAT_share"),
    ("queue", "queue", "queue_name"),
    ("job_class", "jclass", "jclass_name"),
    ("slots", "slots", "slots"),
    ("tasks", "ja-task-ID", "tasks"),
)
BY_HEADING = {heading: name for name, heading, _ in _NAMES if heading}
BY_ELEMENT = {element: name for name, _, element in _NAMES if element}
