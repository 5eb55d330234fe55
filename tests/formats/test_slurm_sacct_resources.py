import gzip

import pytest

from corehours.formats.slurm_sacct.layout import EXPORTED
from tests.formats.test_slurm_sacct import HEADER, ZONE, column, job, parse, real
from tests.support.ledgers import Ledgers
from tests.support.sites import CASES

SACCT = Ledgers("slurm_sacct", ZONE)


def with_columns(**columns):
    return f"{'|'.join(columns)}|{HEADER}{'|'.join(columns.values())}|{job(1)}"


@SACCT.given(real("export1/all_fields.psv"))
def test_a_real_job_has_every_resource(ledger):
    names = "qos, gpu_type, gpus, memory_gib * 1024, billing_units, time_limit_seconds, hosts, energy_joules, project"
    assert ledger.rows(f"select {names} from jobs where job_id = '4'") == [
        ("normal", "a100", 2, 1500, 22, 86400, "node01", None, None)
    ]
    assert ledger.value("select peak_memory_gib * 2 ** 20 from jobs where job_id = '3'") == 15_228
    assert ledger.rows("select memory_gib, billing_units, hosts from jobs where job_id = '8'") == [(None, None, None)]


@pytest.mark.parametrize(
    ("columns", "joules"),
    [
        ({"ConsumedEnergyRaw": "3600"}, 3600),
        ({"ConsumedEnergy": "1.50M"}, 1_500_000),
        ({"ConsumedEnergy": "1.23K", "ConsumedEnergyRaw": "1234"}, 1234),
        ({"AllocTRES": "cpu=4,energy=77"}, 77),
        *(({"ConsumedEnergyRaw": none}, None) for none in ("", "0", "4294967294", "18446744073709551614")),
    ],
)
def test_energy_is_known_only_where_it_was_measured(columns, joules):
    parsed = parse(with_columns(**columns))

    assert (column(parsed, "energy_joules"), parsed.problems) == ([joules], [])


@pytest.mark.parametrize(
    ("tres", "gpus", "typed"),
    [
        ("gres/gpu:v100=3,gres/gpu:A100=1,gres/gpu=5", 5, "a100=1,v100=3"),
        ("gres/gpu:A100=1,gres/gpu:a100=1", 2, "a100=2"),
        ("gres/gpumem=10G,gres/shard:a100=4", None, None),
    ],
)
def test_gpus_by_type(tres, gpus, typed):
    parsed = parse(with_columns(AllocTRES=tres))

    assert (column(parsed, "gpus"), column(parsed, "typed_gpus")) == ([gpus], [typed])


@pytest.mark.parametrize(("wckey", "project"), [("*ice", "ice"), ("ice", "ice"), ("*", None)])
def test_the_mark_of_a_default_wckey_is_dropped(wckey, project):
    assert column(parse(with_columns(WCKey=wckey)), "wckey") == [project]


def test_columns_of_a_known_shape_keep_a_name_and_a_wckey_apart():
    header, line = real("recommended_all.psv").decode().splitlines()[:2]
    fields = dict(zip(header.split("|"), line.split("|"), strict=True)) | {"WCKey": "a|b", "JobName": "c|d"}
    titles = [*EXPORTED.replace(",UID,", ",UID,WCKey,").split(","), "JobName"]
    parsed = parse("|".join(titles) + "\n" + "|".join(fields.get(title, "") for title in titles) + "\n")

    assert (column(parsed, "wckey"), column(parsed, "job_name"), parsed.problems) == (["a|b"], ["c|d"], [])


@SACCT.given(HEADER + job(1), with_columns(WCKey="*ice", Reservation="course", ConsumedEnergyRaw="900"))
def test_an_old_and_a_new_export_count_once_and_the_fuller_wins(ledger):
    assert ledger.rows("select project, reservation, energy_joules, core_seconds from usage") == [
        ("ice", "course", 900, 8 * 3600)
    ]
    assert ledger.problems() == []


def test_jobs_that_start_together_when_a_machine_opens_are_not_taken_as_truncated():
    export = gzip.decompress((CASES / "tres/raw/birch/slurm_sacct/jobs.psv.gz").read_bytes())

    assert parse(export, "Europe/Berlin").problems == []
