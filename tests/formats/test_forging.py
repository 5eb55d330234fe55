"""Whatever a user writes in a job's name or account, nobody else's hours change, and the job's own are not lost."""

import json
import random

import pytest

from scripts import invented
from tests.support.matrices import matrix
from tests.support.sites import job, parse_bytes

OWN = job(20, "2024-03-05", 2, user="mole", group="burrow", cores=4)
OTHERS = [job(number, "2024-03-05", number, cores=2) for number in (11, 12, 21, 22)]
FORGED = job(99, "2024-03-06", 100, cores=100)
SCRAPS = [
    *("a", "a b", "a:b", "a|b", "run|1709280000|a", "JOB_FINISH", "10.1", '"', "'", "\\", ";E;", "#", "***", "{"),
    *("JobID|a|b|c|d|e|f|g", " user=wren", " end=1", " exec_vnode=(n1:ncpus=1)", " total_execution_slots=1"),
    *(
        ":0:1709596800:1709596800:1709596801:0",
        "JobID|User|Submit|Start|End|NCPUS\n98|wren|1709596800|1709596800|1709956800|9",
    ),
]


def slurm(each, text):
    step = invented.slurm(each._replace(name="batch")).replace(f"{each.number}|", f"{each.number}.batch|", 2)
    return invented.slurm(each._replace(name=text)) + step


def slurm_with_name_second(each, text):
    job_id, *rest, _ = invented.slurm(each).split("|")
    return "|".join([job_id, text, *rest]) + "\n"


def lsf(each, text):
    name, _, command = (part.replace('"', '""') for part in text.partition("\t"))
    before, _, rest = invented.lsf(each).partition(' 60.0 "sim" "')
    return f'{before} 60.0 "{name}" "{command}{rest[rest.index(".in") + 5 :]}'


def torque(each, text):
    record = invented.pbs(each).replace("project=_pbs_project_default", "account={}")
    return " ".join(
        word for word in record.split(" ") if not word.startswith(("exec_vnode", "Resource_List.s"))
    ).format(text)


def pbs_pro(each, text):
    return invented.pbs(each).replace(" project=", f' account="{text}" project=')


def gridengine(each, text):
    return invented.gridengine(each).replace(":sge:", f":{text}:")


def htcondor(each, text):
    return f"JobDescription = {json.dumps(text)}\n{invented.htcondor(each)}"


def htcondor_json(each, text):
    return invented.htcondor_json(each._replace(name=text))


NAME_SECOND = invented.SLURM_HEADER.replace("|JobName", "").replace("JobID|", "JobID|JobName|", 1)
WRITERS = {
    slurm: ("slurm_sacct", invented.SLURM_HEADER),
    slurm_with_name_second: ("slurm_sacct", NAME_SECOND),
    lsf: ("lsf_acct", ""),
    torque: ("pbs_acct", ""),
    pbs_pro: ("pbs_acct", ""),
    gridengine: ("gridengine_acct", ""),
    htcondor: ("htcondor_history", ""),
    htcondor_json: ("htcondor_history", ""),
}
CHARGED_BY = {"job_id", "job_number", "cluster_id", "user_name", "owner", "unix_group", "started_at", "ended_at"}
CHARGED_BY |= {"cpus", "cores", "slots", "elapsed_seconds", "remote_wall_clock_seconds"}


def read(write, text):
    """What decides each job's charge, and whether anything was rejected, which holds up `close`."""
    format_name, header = WRITERS[write]
    lines = [write(each, text if each is OWN else "sim") for each in (*OTHERS[:2], OWN, *OTHERS[2:])]
    parsed = parse_bytes(format_name, (header + "".join(lines)).encode())
    rows = [row for row in parsed.records.to_pylist() if not row.get("is_step")]
    jobs = [{name: row[name] for name in CHARGED_BY & row.keys()} for row in rows]
    return jobs, any(problem.severity == "rejected" for problem in parsed.problems)


def free_text(rng, whole):
    """Up to three scraps, or `whole` records and headers."""
    return "x" + "".join(
        rng.choice(["", "", "\n", "\t"]) + rng.choice(rng.choice([SCRAPS, whole])) for _ in range(rng.randint(1, 3))
    )


@pytest.mark.parametrize("fifth", matrix(range(5)))
@pytest.mark.parametrize("write", WRITERS)
def test_free_text_moves_no_hours(write, fifth):
    rng, (honest, _) = random.Random(1), read(write, "sim")
    whole = [write(FORGED, "x").splitlines()[0], write(FORGED, "x").strip(), WRITERS[write][1].strip()]
    assert len(honest) == 5
    for text in [free_text(rng, whole) for _ in range(60)][fifth::5]:
        jobs, is_held_up = read(write, text)
        assert jobs == honest or is_held_up, text
        assert all(each in jobs for each in honest[:2] + honest[3:]), text
        # Text that makes its own line whole, and then breaks it, leaves only the damaged rest to be seen.
        makes_its_line_whole = "\n" in text and text.index("\n") > 100
        assert makes_its_line_whole or all(each in honest for each in jobs), text


@pytest.mark.parametrize(
    ("write", "text"), [(slurm, "run|1709280000|a"), (lsf, "JOB_FINISH\t10.1"), (gridengine, "a:b")]
)
def test_text_with_one_reading_is_counted(write, text):
    assert read(write, text) == read(write, "sim")
