"""The fields of a JOB_FINISH record, in the order LSF writes them. Later versions only append."""

from corehours.tables import INTEGERS, TEXT, TEXT_MAP, TEXTS, Column, instants, integers, numbers, texts

SUBMISSION = [
    *texts(event_type="Always `JOB_FINISH`.", version="The log's version, as text: `10.108` precedes `10.11`."),
    *instants(ended_at="`eventTime`: the job's end."),
    *integers(job_id="Job number. Numbers wrap, and reruns share one.", user_id="Numeric uid."),
    *integers(options="Submission bits.", num_processors="Slots requested; the minimum of `-n min,max`."),
    *instants(
        submitted_at="`submitTime`.",
        begin_at="`beginTime`: the job was not to start before this.",
        term_at="`termTime`: the deadline, not the end.",
        started_at="`startTime`; null if the job never started.",
    ),
    *texts(
        user_name="Who submitted the job.",
        queue="Queue.",
        res_req="Resource request, as typed.",
        depend_cond="Dependency condition.",
        pre_exec_cmd="Command run before the job.",
        from_host="Submission host.",
        cwd="Working directory; relative when under the home directory.",
        in_file="Input file.",
        out_file="Output file.",
        err_file="Error file.",
        job_file="The job's script in LSF's spool.",
    ),
]
ASKED_HOSTS = Column("asked_hosts", TEXTS, "Hosts or host groups asked for.")
EXEC_HOSTS = Column("exec_hosts", TEXTS, "Hosts as logged: one entry for each slot, or `N*host`.")
OUTCOME = [
    *integers(j_status="64 done, 32 exited."),
    *numbers(host_factor="CPU speed factor of the first host. Hours are not scaled by it."),
    *texts(job_name="Job name.", command="The command; a script's line breaks are `;`."),
    *numbers(
        utime_seconds="User CPU time over all hosts.",
        stime_seconds="System CPU time over all hosts.",
        maxrss_kb="Peak resident size.",
        ixrss="Integral of shared text size.",
        ismrss="Integral of shared memory size.",
        idrss="Integral of unshared data size.",
        isrss="Integral of unshared stack size.",
        minflt="Page reclaims.",
        majflt="Page faults.",
        nswap="Times swapped out.",
        inblock="Block input operations.",
        oublock="Block output operations.",
        ioch="Characters read and written.",
        msgsnd="Messages sent.",
        msgrcv="Messages received.",
        nsignals="Signals received.",
        nvcsw="Voluntary context switches.",
        nivcsw="Involuntary context switches.",
        exutime_seconds="Exact user time.",
    ),
    *texts(mail_user="Mail address.", project_name="`bsub -P`; usually `default` when not given."),
    *integers(exit_status="Raw wait status.", max_num_processors="The maximum of `-n min,max`."),
    *texts(login_shell="Login shell."),
]
TIME_EVENT = texts(time_event="Time event. OpenLava has none.")
ARRAY_AND_MEMORY = [
    *integers(
        idx="Array index; 0 if no array; null if the record stands for `index_ranges`.",
        max_rmem_kb="Peak memory.",
        max_rswap_kb="Peak swap.",
    ),
    *texts(in_file_spool="Spooled input file.", command_spool="Spooled command file."),
]
POLICY = [
    *texts(rsv_id="Advance reservation.", sla="Service class."),
    *integers(except_mask="2 overrun, 4 underrun, 128 idle, 256 past its estimate."),
    *texts(additional_info="Placement text."),
    *integers(exit_info="Termination reason, as a number."),
    *texts(warning_action="Action before a limit."),
    *integers(warning_time_period_seconds="How long before a limit that action is taken."),
    *texts(
        charged_saap="Fair-share path.",
        license_project="Licence project.",
        app="Application profile.",
        post_exec_cmd="Command run after the job.",
    ),
    *integers(runtime_estimation_seconds="Estimated run time, scaled by a CPU factor."),
    *texts(job_group_name="`bsub -g`: a folder of jobs, not people.", requeue_e_values="Exit codes that requeue."),
    *integers(options2="More submission bits."),
]
RESIZE = [
    *texts(resize_notify_cmd="Command run on a resize."),
    *instants(last_resize_at="Equals the start unless the job was resized."),
    *texts(rsv_id_long="Advance reservation with a long name."),
]
DESCRIPTION = texts(job_description="Job description.")
SUBMIT_EXT = Column("submit_ext", TEXT_MAP, "Extended submission options by number; 1075 is the user group.")
HOST_RUSAGE = Column("host_rusage", TEXT, "For each host: name, memory, swap, user and system time, as logged.")
LIMITS_AND_FORWARDING = [
    *integers(run_limit_seconds="Wall-time limit.", options3="More submission bits.", avg_mem_kb="Mean memory."),
    *texts(effective_res_req="Resource request after defaults.", src_cluster="Cluster that forwarded the job here."),
    *integers(src_job_id="Its number there."),
    *texts(dst_cluster="Cluster that the job was forwarded to, and is charged on."),
    *integers(dst_job_id="Its number there."),
    *instants(forwarded_at="`forwardTime`."),
    *texts(flow_id="Flow."),
]
PROVISIONING = integers(ac_job_wait_seconds="Wait for provisioning.", total_provision_seconds="Provisioning time.")
RUN_TIME = [
    *texts(outdir="Output directory."),
    *integers(run_time_seconds="`runTime`: LSF's own count of time in the running state."),
    *texts(subcwd="Submission directory."),
]
NETWORK_ALLOC = Column("network_alloc", TEXT, "For each network: id and windows, as logged.")
ENERGY = [
    *texts(affinity="Core binding."),
    *numbers(
        serial_job_energy="Energy used by a serial job.",
        cpi="Cycles per instruction.",
        gips="Billions of instructions a second.",
        gbs="Gigabytes a second.",
        gflops="Billions of floating-point operations a second.",
    ),
]
ALLOC_SLOTS = Column("alloc_slots", TEXTS, "Allocated slots' hosts, as logged.")
PENDING = integers(ineligible_pend_seconds="Time pending while not eligible.")
INDEX_RANGES = Column("index_ranges", INTEGERS, "First, last and step of each range of elements killed while pending.")
REQUEUE = instants(requeued_at="`requeueTime`.")
SURPLUS = Column("later_fields", TEXT, "GPU usage, staging and whatever else follows, as logged.")

DERIVED = [
    *integers(
        slots="Slots held: the entries of `exec_hosts`, with `N*host` as N.",
        hosts="Different hosts held.",
        allocated_slots="The same count of `alloc_slots`.",
        job_elements="Array elements that the record stands for; usually 1.",
        run_seconds="End less start; 0 if the job never started.",
        wait_seconds="Start less submission; a job that never started waited until it ended.",
        exit_code="The job's exit code; null if it never started or a signal ended it.",
        exit_signal="The signal that ended it.",
    ),
    *texts(
        termination_reason="`exit_info` by name, such as `TERM_RUNLIMIT`; its number if unknown.",
        user_group="`bsub -G`, else the fair-share path without the user.",
        host_names="The different hosts held, with commas between.",
    ),
]

COLUMNS = (
    *SUBMISSION,
    ASKED_HOSTS,
    EXEC_HOSTS,
    *OUTCOME,
    *TIME_EVENT,
    *ARRAY_AND_MEMORY,
    *POLICY,
    *RESIZE,
    *DESCRIPTION,
    SUBMIT_EXT,
    HOST_RUSAGE,
    *LIMITS_AND_FORWARDING,
    *PROVISIONING,
    *RUN_TIME,
    NETWORK_ALLOC,
    *ENERGY,
    ALLOC_SLOTS,
    *PENDING,
    INDEX_RANGES,
    *REQUEUE,
    SURPLUS,
    *DERIVED,
)

# The field that each version is known to reach. A record that stops before it was cut short.
LAST_FIELDS = {
    "5.1": "rsv_id",
    "6.0": "charged_saap",
    "7.02": "job_group_name",
    "7.03": "requeue_e_values",
    "7.06": "submit_ext",
    "9.11": "affinity",
    "9.12": "serial_job_energy",
    "9.13": "alloc_slots",
}
LAST_FIELDS_BY_MAJOR = {
    "6": "charged_saap",
    "7": "license_project",
    "8": "submit_ext",
    "9": "submit_ext",
    "10": "requeued_at",
}

TERMINATION_REASONS = [
    f"TERM_{name}"
    for names in (
        "UNKNOWN PREEMPT WINDOW LOAD OTHER RUNLIMIT DEADLINE PROCESSLIMIT FORCE_OWNER FORCE_ADMIN",
        "REQUEUE_OWNER REQUEUE_ADMIN CPULIMIT CHKPNT OWNER ADMIN MEMLIMIT EXTERNAL_SIGNAL RMS ZOMBIE",
        "SWAP THREADLIMIT SLURM BUCKET_KILL CTRL_PID CWD_NOTEXIST REMOVE_HUNG_JOB ORPHAN_SYSTEM PRE_EXEC_FAIL DATA",
        "MC_RECALL REQUEUE_RC CSM_ALLOC KUBE RC",
    )
    for name in names.split()
]
