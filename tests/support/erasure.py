"""Extracts that name a person, and ways to erase them and to look for what is left."""

import gzip
import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq

from corehours.archive.manifest import read_manifest
from corehours.engine.workers import no_progress
from corehours.monitoring.erasing import prepared
from scripts import invented
from tests.support.sites import REAL, random_jobs
from tests.test_ordinary_files import SAMPLES

SECRET = "plutonium"
JOBS = [
    each._replace(user="annika", name=f"{SECRET}_{each.number}") if each.user == "user1" else each
    for each in random_jobs(random.Random(0), 24, days=30)
]
TOTALS = "select * exclude (group_name) from group_hours order by all"


def unpacked(path):
    content = path.read_bytes()
    if path.suffix == ".parquet":
        return content + repr(pq.ParquetFile(path).read().to_pylist()).encode()
    if path.suffix != ".zst":
        return content
    manifest = read_manifest(path.parents[1], f"{path.parent.name}/{path.name}")
    return pa.CompressedInputStream(pa.BufferReader(content), "zstd").read() + repr(manifest).encode()


def words_in(content, *words):
    return re.findall(b"|".join(rb"(?<![\w.])%b(?![A-Za-z0-9])" % re.escape(word.encode()) for word in words), content)


def traces(root, *words):
    """The files that corehours keeps, and that hold any of these."""
    kept = [path for path in root.glob("*/**/*") if path.is_file() and not path.is_relative_to(root / "raw")]
    return [str(path.relative_to(root)) for path in kept if words_in(unpacked(path), *words)]


def erase(site, *users):
    """What the command does between its two refreshes. It leaves every table built."""
    with prepared(site.read().site, users, "request 17", no_progress) as erasure:
        erasure.commit()
    return site.read()


def real(name):
    content = (REAL / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


def compact(content):
    return json.dumps(json.loads(content)).encode()


# By format and layout: an extract, a login in it, and texts of that person.
EXTRACTS = {
    **{name: (invented.log(name, JOBS).encode(), "annika", SECRET) for name in invented.LOGS if name != "swf"},
    "htcondor_history.jsonl": ("".join(map(invented.htcondor_json, JOBS)).encode(), "annika", SECRET),
    "htcondor_history.real": (real("htcondor/history/condor_history_long.txt"), "bob"),
    "htcondor_history.json": (real("htcondor/history/condor_history.json"), "bob"),
    "gridengine_acct.real": (real("gridengine/accounting"), "carol", "exit99", "catcolon"),
    "gridengine_qstat": (real("gridengine/variants/qstat-ext-r.txt"), "bob", "smp4"),
    "gridengine_qstat.xml": (real("gridengine/variants/qstat-ext-r-xml.xml"), "bob", "smp4"),
    "htcondor_userprio": (SAMPLES["htcondor_userprio"], "bob", "group_physics.cms.bob"),
    "htcondor_userprio.modular": (
        real("htcondor/userprio/03_second_batch_done.modular.txt"),
        "bob",
        "group_physics.cms.bob",
    ),
    "moab_profile": (
        SAMPLES["moab_profile"].replace(b"group", b"user"),
        re.search(rb'<group ID="(\w+)', SAMPLES["moab_profile"])[1].decode(),
    ),
    "slurm_sacct.all": (real("slurm/export1/all_fields.psv"), "bob"),
    "slurm_sacct.fixed": (real("slurm/export1/fields_fixed_width.txt"), "bob"),
    "slurm_sacct.json": (real("slurm/jobs_first_day.json.gz"), "u02"),
    "slurm_sacct.line": (compact(real("slurm/jobs_first_day.json.gz")), "u02"),
    "slurm_associations": (real("slurm/capacity/centre_associations.psv"), "u02"),
}
