"""Every kind of problem. `docs/problems.md` is written from this list."""

from corehours.problems.kind import Effect, ProblemKind, rejection, remark, warning

ACCEPT = "Nothing can recover it. Acknowledge it."
CHECK = "Look at the record, then acknowledge it or correct the file."
CORRECT = "`forget` the file, and add a corrected one."
EXPORT = "Export again as `collect` does, and `forget` this file."
NAME_IT = "Keep each snapshot in a file of its own, with the time in its name."
REFUND = "Give a credit for the difference, or acknowledge it."
WHOLE_ADS = "Export whole records, with `condor_history -long`."

INSIDE_FREE_TEXT = "the line may be part of a name or an account in the record above, so it has two readings"

# Rejected: set aside, and not counted
UNREADABLE_FILE = rejection(
    "unreadable_file",
    "The file is missing, damaged or in the wrong folder, or cannot be opened.",
    "Mend or move it, or `forget` it.",
)
WRONG_CONTENT = rejection(
    "wrong_content",
    "The content is not what the folder is for, or lacks what is needed.",
    "Export it as the message says, and `forget` this file.",
)
LOST_LINES = rejection(
    "lost_lines",
    "The archive lost these lines.",
    "Add the file again, and run `verify --repair`.",
    "{detail} lines were lost from the archive; add the file again, and `verify --repair`",
)
DAMAGED_RECORD = rejection("damaged_record", "The record is cut off, or does not have its format's layout.", CORRECT)
MANY_REJECTIONS = rejection(
    "many_rejections",
    "Too many lines of the file cannot be read to list each. Its sound records count.",
    "Correct the file, or `forget` it.",
)
STRAY_LINE = rejection("stray_line", "The line is no part of any record.", CORRECT)
BAD_VALUE = rejection("bad_value", "A field that is needed is missing, or cannot be read.", CORRECT)
IMPLAUSIBLE_TIME = rejection(
    "implausible_time",
    "A time is before 1990, in the future or out of order, or the run lasts over three years.",
    "Check this machine's clock and the cluster's `timezone`.",
)
RUN_WITHOUT_CORES = ProblemKind(
    "run_without_cores", "rejected", "the run does not say how many cores it held", CORRECT, Effect.UNREAD
)
IMPLAUSIBLE_COUNT = ProblemKind(
    "implausible_count", "rejected", "the count of cores or GPUs is not credible", CORRECT, Effect.UNREAD
)
IMPLAUSIBLE_WALL_TIME = ProblemKind(
    "implausible_wall_time", "rejected", "the run's wall time is not credible", CORRECT, Effect.UNREAD
)
TOTAL_EDITED = ProblemKind(
    "total_edited",
    "rejected",
    "the total of {detail} jumped by more than the pool can deliver; taken for an edit",
    "If the pool is larger than its `capacity` says, raise that.",
    Effect.UNREAD,
)

# Files
UNFINISHED_RECORD = warning(
    "unfinished_record",
    "the last record is unfinished, and waits for the rest ({detail})",
    "It goes when the log grows. Replace a file that was cut off.",
)
NO_JOBS = remark(
    "no_jobs",
    "{detail}",
    "Add the scheduler's accounting log, and `forget` this file.",
    meaning="The file has records, but none of a finished job.",
)
ALL_COMMENTED_OUT = warning(
    "all_commented_out",
    "every record in the file is commented out, and so it has no hours",
    "Add the file as it was written.",
    Effect.HOURS_LOST,
)
DATED_BY_MODIFICATION = warning(
    "dated_by_modification", "neither the snapshot nor its name has a time, so its modification time is used", NAME_IT
)
GROWN_SINCE_FORGOTTEN = warning(
    "grown_since_forgotten",
    "this file has grown since it was forgotten, and only what was added counts; `corehours forget "
    "{detail}` withdraws the rest too, and `--undo` restores all of it",
    "Forget it again, or undo that.",
)
MIXED_CLUSTERS = warning(
    "mixed_clusters",
    "records of several clusters are all counted as {detail}",
    "Give each cluster its `scheduler_names`.",
)

# Job logs
COPIES_DISAGREE = warning(
    "copies_disagree",
    "finished copies of job {job} disagree in times, cores or owner; the larger is counted",
    "`forget` the wrong file.",
)
RUNS_DIFFER_IN_END = warning(
    "runs_differ_in_end",
    "two runs of job {job} differ only in their end; both are counted",
    "If one is a wrong copy, `forget` its file.",
    Effect.DOUBLED,
)
OWNERS_DIFFER = warning(
    "owners_differ",
    "another table has a run with the same cores and times, and names its owner by other columns; both are counted",
    "If they are one run, `forget` one of the files, or give both the same columns.",
    Effect.DOUBLED,
)
HOURS_LOST = warning(
    "hours_lost",
    "{detail}; {hours} are not counted",
    ACCEPT,
    Effect.HOURS_LOST,
    meaning="The job ran, but its record lacks its start or its end.",
)
GPUS_UNKNOWN = warning(
    "gpus_unknown",
    "the job asked for GPUs, but its record does not tell how many it got; it has no GPU-hours",
    "Check the cluster's `gpu_resource`.",
    Effect.GPUS_LOST,
)
HOST_SIZE_UNKNOWN = warning(
    "host_size_unknown",
    "job {job} held whole hosts, but no snapshot gives their size; only its slots are charged",
    "Add the output of `bhosts -w -X` or `qhost -q`, or acknowledge it.",
    Effect.HOURS_LOST,
)
PROCESSORS_MISSING = warning(
    "processors_missing", "the job ran but has no count of processors; no hours are charged", CORRECT, Effect.HOURS_LOST
)
RECORD_ENDS_EARLY = warning(
    "record_ends_early",
    "{detail}; the job is counted without that and later fields",
    CORRECT,
    meaning="An LSF record is cut off or damaged after the fields that hours need.",
)

# LSF
JOB_RESIZED = warning("job_resized", "the job was resized; its final slots are charged throughout, as {hours}", ACCEPT)
JOB_WITHOUT_HOST = warning(
    "job_without_host", "the job ran but names no host; its request is charged, as {hours}", ACCEPT
)
GPUS_SHARED = warning(
    "gpus_shared",
    "job {job} may have shared its GPUs with others, and is charged them in full",
    REFUND,
    Effect.GPUS_SHARED,
)

# Grid Engine
EXTRA_COLONS = warning(
    "extra_colons", "the line has extra colons, taken as part of the job's name; check its owner and group", CHECK
)
GPUS_PER_HOST = warning(
    "gpus_per_host",
    "the job asked for GPUs on each host, and its hosts are not logged; it has no GPU-hours. If GPU jobs "
    'never span hosts, set gpus_per = "job"',
    "Set `gpus_per`.",
    Effect.GPUS_LOST,
)
HOSTS_NOT_LOGGED = warning(
    "hosts_not_logged",
    "job {job} held whole hosts, but only the first is logged; it is charged that host, or its slots if they are more",
    ACCEPT,
    Effect.HOURS_LOST,
)
LISTINGS_JOINED = warning(
    "listings_joined",
    "the file joins {detail} listings that differ, and all are taken to be of one instant; keep each "
    "snapshot in a file of its own, with the time in its name",
    NAME_IT,
)
NAMES_MASKED = warning(
    "names_masked",
    "qstat shows stars for the owner, project or department of this job, and maybe of later ones in the month; their "
    "hours are counted without those names. Run qstat as a manager or an operator",
    "Run `qstat` as a manager or an operator. For the time until then, add the accounting file.",
)
STARTS_AFTER_SNAPSHOT = warning(
    "starts_after_snapshot",
    "job {job} starts after its snapshot; check its name and the cluster's timezone",
    "Check the file's name and the cluster's `timezone`.",
)
EMPTY_SNAPSHOT = warning(
    "empty_snapshot",
    "this snapshot is empty, yet the same tasks run before and after it; if qstat failed, forget this file",
    "`forget` the file.",
)

# Slurm
EXPORT_LACKS_FIELDS = remark(
    "export_lacks_fields", "this export has {detail}", EXPORT, meaning="The export lacks a field that figures need."
)
STEPS_ALONE = warning(
    "steps_alone", "this export has steps alone, which give no hours without their jobs; {detail}", EXPORT
)
JOB_OR_STEP = warning(
    "job_or_step",
    "job {job} is listed again, in an export that was saved again without User; this row counts, but may be its step 0",
    EXPORT,
    Effect.DOUBLED,
)
EXPORT_LACKS_GPUS = warning(
    "export_lacks_gpus",
    "jobs in this export asked for GPUs, but have none in AllocTRES or AllocGRES, and so no GPU-hours",
    EXPORT,
    Effect.GPUS_LOST,
)
VALUES_CUT_SHORT = warning(
    "values_cut_short",
    "values of {detail} are cut short, and their jobs are counted without them; export with --parsable2",
    EXPORT,
)
VALUE_UNREAD = warning("value_unread", "{detail} cannot be read; the job is counted without it", EXPORT)
CPUS_ROUNDED = warning("cpus_rounded", "the count of CPUs is rounded; export with --noconvert", EXPORT)
EXPORT_TRUNCATED = warning(
    "export_truncated",
    "Start or End looks cut to the export's window, which loses hours; export again without --truncate, "
    "and forget the truncated files",
    EXPORT,
    Effect.TRUNCATED,
)
SLICES_DISAGREE = warning(
    "slices_disagree",
    "finished copies of job {job} disagree in times, cores or owner; the larger is counted. sacct "
    "--truncate cuts a job into slices that look like copies; if it was used, export again without "
    "--truncate, and forget the truncated files",
    EXPORT,
    Effect.TRUNCATED,
)
HEADER_DOUBTED = warning(
    "header_doubted",
    "this header may be part of a job's name, since the records below it also fit the columns above; those are used",
    "`forget` the file. If exports were joined here, add each on its own; else export again as `collect` does.",
    Effect.UNREAD,
)
RIVAL_COPIES = warning(
    "rival_copies",
    "finished copies of job {job} differ in what is priced, and one may be part of a job's name; of those in one "
    "file the first counts, unless an export without free text has the job",
    EXPORT,
    Effect.UNREAD,
)
ELAPSED_MISFIT = warning(
    "elapsed_misfit",
    "Elapsed does not fit between Start and End, and is counted as it is; check the cluster's timezone",
    "Check the cluster's `timezone`.",
)
ZONES_DIFFER = warning(
    "zones_differ",
    "job {job} appears twice, hours apart, and both are counted; one export may be in another time zone "
    "than the cluster's. Forget it, and export epoch seconds, as with SLURM_TIME_FORMAT=%s",
    EXPORT,
    Effect.DOUBLED,
)
RUNAWAY_JOB = warning(
    "runaway_job",
    "job {job} was running at {detail}, and a later export lacks it; it is counted up to then. Export it "
    "with sacct --jobs to get its real end",
    "Export it with `sacct --jobs`, as `collect` does.",
    Effect.NEVER_ENDED,
)
FAR_PAST_LIMIT = warning(
    "far_past_limit",
    "job {job} lasts far past its time limit, as when Slurm's database misses an end; {hours} may be too many",
    "Fix it with `sacctmgr show runawayjobs`, and export it again. Else give a credit, or acknowledge it.",
    Effect.OVERCHARGED,
)
TASK_LIST_CUT = remark(
    "task_list_cut",
    "sacct cut off the list of tasks in job {job}, so only those shown are counted as waiting; export with "
    "SLURM_BITSTR_LEN=0",
    "Export the same time again, as `collect` does.",
)
EVENT_WITHOUT_SIZE = remark(
    "event_without_size", "TRES is empty; such events have no known size", "Export the events with TRES."
)

# PBS
START_WITHOUT_END = warning(
    "start_without_end",
    "job {job} started, is past its time limit, and has no end record; up to {hours} are not counted",
    "Add the log of the day on which it ended. If it was lost with its node, acknowledge it.",
    Effect.HOURS_LOST,
)
NODES_RELEASED = warning(
    "nodes_released", "the job released nodes early; all are charged to its end", REFUND, Effect.OVERCHARGED
)
RERUN_UNLOGGED = warning(
    "rerun_unlogged",
    "the job was rerun, and Torque logs no usage here; the interrupted run counts only if it has an E record",
    ACCEPT,
    Effect.HOURS_LOST,
)
KEY_REPEATED = warning(
    "key_repeated",
    "the record has {detail} is used",
    CHECK,
    Effect.HOURS_LOST,
    meaning="A key that decides the charge is there more than once.",
)
FIELDS_IN_QUOTES = warning(
    "fields_in_quotes",
    "a quoted value holds a queue, hosts or resources, which are not used; in Torque they may be the true ones",
    CHECK,
    Effect.HOURS_LOST,
)
COUNT_UNDERSTATED = warning(
    "count_understated",
    "a key gives fewer cores or GPUs than the hosts or nodes do, and may be part of a value; the larger counts",
    CHECK,
    Effect.OVERCHARGED,
)
END_DOUBTED = warning(
    "end_doubted", "the job has a start but no hosts, as if deleted before its rerun; {hours} are estimated", ACCEPT
)
CHECKPOINT_HOURS = warning(
    "checkpoint_hours",
    "the job restarted from a checkpoint; {hours} of its earlier runs count only if they have records",
    "Add the logs of its earlier runs.",
    Effect.HOURS_LOST,
)
CHECKPOINT_RESTART = warning(
    "checkpoint_restart",
    "the job restarted from a checkpoint; its earlier runs count only if they have records",
    "Add the logs of its earlier runs.",
    Effect.HOURS_LOST,
)
SUSPENSION_UNLOGGED = warning(
    "suspension_unlogged",
    "the job's wall time is short, yet no z record shows a suspension; {hours} may be too many",
    REFUND,
    Effect.OVERCHARGED,
)
NODE_SIZE_UNKNOWN = warning(
    "node_size_unknown",
    "the job held whole nodes, but no S record gives their size; its request is charged",
    "Add the log of the day on which it started.",
)

# HTCondor
LINE_WITHIN_JOB = warning(
    "line_within_job", "this line is not of the form `Name = value`; the job around it is read without it", CHECK
)
GPUS_ARE_EXPRESSION = warning(
    "gpus_are_expression", "RequestGPUs is an expression; the job has no GPU-hours", ACCEPT, Effect.GPUS_LOST
)
GROUP_IS_EXPRESSION = warning(
    "group_is_expression",
    "AccountingGroup is an expression; the job is charged as if it had none",
    "List its user in `users.csv`.",
)
FIRST_PART_MISSING = warning(
    "first_part_missing",
    "job {job} is part of a parallel job whose first record is missing; it has no hours",
    "Add the history that has the first part.",
    Effect.HOURS_LOST,
)
ROUTED_YET_RAN = warning(
    "routed_yet_ran",
    "job {job} has RoutedToJobId, which any user can set, yet seems to have run here; {hours} are not counted",
    "If no other job did its work, `forget` the file, and add it without that attribute. Else acknowledge it.",
    Effect.HOURS_LOST,
)
WALL_TIME_MISSING = warning(
    "wall_time_missing", "job {job} has no RemoteWallClockTime; {hours} are estimated from the last run", WHOLE_ADS
)
CORES_MISSING = warning("cores_missing", "job {job} gives no number of cores; one is charged", WHOLE_ADS)
HOSTS_MISSING = warning("hosts_missing", "parallel job {job} has no MaxHosts; one slot is charged", WHOLE_ADS)
WALL_TIME_EXCESS = warning(
    "wall_time_excess",
    "job {job} has more wall time than lies between its start and end; it is charged as stated, {hours}",
    CHECK,
)
WALL_TIME_ZERO = warning(
    "wall_time_zero",
    "job {job} completed long after its start but has a wall time of 0; up to {hours} are not counted",
    ACCEPT,
    Effect.HOURS_LOST,
)
DATED_BY_USAGE = warning(
    "dated_by_usage",
    "this snapshot has no time of its own, so that of its latest usage is taken; save each snapshot in a "
    "file with the time in its name",
    NAME_IT,
)
LISTED_BY_COLLECTOR = warning(
    "listed_by_collector",
    "this listing is from the collector, whose totals lag and which leaves submitters out; {detail}",
    "Ask the negotiator, as `collect` does.",
)
USAGE_UNWEIGHTED = warning(
    "usage_unweighted",
    "where WeightedAccumulatedUsage is missing, as here, a slot counts as one core whatever its size",
    "Use the job history instead.",
)
TOTAL_RESET = warning(
    "total_reset", "the total of {detail} was reset; its usage up to the reset is unknown", ACCEPT, Effect.RESET
)
TOTAL_FELL = warning(
    "total_fell", "the total of {detail} fell without a reset; no hours are counted", ACCEPT, Effect.RESET
)
SUBMITTER_RETURNED = warning(
    "submitter_returned",
    "{detail} is listed again after a gap; what its group was charged meanwhile is taken off",
    ACCEPT,
)
SUBMITTER_APPEARED = warning(
    "submitter_appeared", "{detail} appears with usage from before the previous snapshot; this is its baseline", ACCEPT
)
TOTAL_COARSE = warning(
    "total_coarse",
    "the total of {detail} is a 32-bit float, as before HTCondor 10.2, and too large to register small "
    "increments; its hours are estimates and may be low",
    "Use the job history instead.",
    Effect.HOURS_LOST,
)
WEIGHT_NOT_CORES = warning(
    "weight_not_cores",
    "the weight that {detail} holds is no count of cores, so the pool has its own SLOT_WEIGHT; "
    "this month's hours are estimates",
    "Use the job history instead.",
)

# Moab
PROFILE_EMPTY = warning("profile_empty", "the file is empty; if mcredctl failed, export it again", "Export it again.")
PROFILE_CUT_OFF = warning(
    "profile_cut_off", "the XML is cut off, so credentials may be missing; export it again", "Export it again."
)
PROFILE_WITHOUT_USAGE = warning(
    "profile_without_usage",
    "{detail}",
    "Export it with `types:TPSD,TPC,IC`.",
    meaning="A profile has no TPSD, so no hours.",
)
INTERVALS_OVERLAP = warning(
    "intervals_overlap",
    "intervals of {detail} overlap others of another length or alignment; the time is counted once",
    "Export with one length of interval.",
)
PROFILES_FALL_SHORT = warning(
    "profiles_fall_short",
    "the {detail} are counted, from a type that is preferred; check that all its credentials are profiled",
    "Profile all credentials of the type in `group_by`.",
    meaning="Another type of credential has more hours than the one that counts.",
)

# SWF
PIECE_ALONE = warning(
    "piece_alone", "this is a job's last piece, but no earlier piece is near it; check for a summary", CHECK
)

# A table of jobs
HEADING_MISSING = warning(
    "heading_missing",
    "the cluster's `columns` has {detail}, but the table has no such heading",
    "Correct the setting. If this table really lacks the column, acknowledge it.",
)
WALL_TIME_DIFFERS = warning(
    "wall_time_differs",
    "`wall_seconds` is charged, but the time from start to end differs from it by {hours}",
    "Acknowledge it if the job was suspended. If the column means something else, leave it out in `columns`.",
)
CLOCKS_CHANGED = warning(
    "clocks_changed",
    "the run began or ended while the clocks changed, so it may be wrong by {hours}",
    "Write its times with their offsets, or acknowledge it.",
)

# Snapshots of nodes
NODE_STATE_UNKNOWN = remark(
    "node_state_unknown",
    "the state {detail} is not known; such nodes are taken to be up",
    "If they were down, add `downtime`.",
)
NODE_WITHOUT_CORES = remark(
    "node_without_cores",
    "the node has no count of cores; such nodes add nothing to capacity",
    "Configure the cluster's `capacity`.",
)
NODES_REPEATED = remark(
    "nodes_repeated",
    "nodes are listed more than once, and the last listing is used; keep each snapshot in a file of its own",
    NAME_IT,
)

# Readings of storage
UNRELIABLE_READING = ProblemKind(
    "unreliable_reading",
    "rejected",
    "Lustre put the owner's figures in brackets, since a target did not answer, so they are not used",
    "Add another reading for that day, if there is one. Then acknowledge it.",
)
UNRELIABLE_FILES = remark(
    "unreliable_files", "Lustre put counts of files in brackets, so those are not used", "Acknowledge it."
)
OWNER_REPEATED = warning(
    "owner_repeated",
    "an owner has several figures for one time, and only the last is used",
    "If they are parts, add them up; if they are listings, give each its own time. `forget` this file.",
)
CUT_READING = warning(
    "cut_reading",
    "the file ends without a line end, and {detail} may be cut off: its owner is new, or had far more",
    "Replace a file that was cut off. If the figure is right, end its line or acknowledge it.",
)

BY_CODE = {each.code: each for each in list(globals().values()) if isinstance(each, ProblemKind)}
REJECTIONS = [code for code, each in BY_CODE.items() if each.severity == "rejected"]
