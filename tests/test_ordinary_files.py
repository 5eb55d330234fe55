"""Files as people really save them, files that are damaged, and files that are too much."""

import bz2
import gzip
import lzma
import random
import re
from datetime import datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest

from corehours.archive import stamps
from corehours.errors import UsageError
from corehours.formats.format import MEBIBYTE
from corehours.site.sheets import read_sheet
from scripts import invented
from tests.support.commands import forget
from tests.support.matrices import matrix
from tests.support.sites import CASES, LSF_LOG, REAL, TrialSite, job, lsf, parse_bytes, random_jobs

JOBS = random_jobs(random.Random(0), 12, days=5)
NOW = invented.at("2024-01-24")
SAMPLES = {name: invented.log(name, JOBS).encode() for name in invented.LOGS} | {
    "htcondor_history.jsonl": "".join(map(invented.htcondor_json, JOBS)).encode(),
    "gridengine_qstat": invented.qstat([job(n, "2024-01-20", hours=999) for n in range(1, 9)], NOW).encode(),
    "gridengine_qstat.xml": (REAL / "gridengine/variants/qstat-ext-urg-r.xml").read_bytes(),
    "htcondor_userprio": (REAL / "htcondor/userprio/03_second_batch_done.long.txt").read_bytes(),
    "moab_profile": (CASES / "moab/raw/utilization/moab_profile/moab3_utilization.xml").read_bytes(),
}
STAMP = "2026-12-25T12:00:00+00:00"

SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "blank_lines": lambda data: b"\n\n" + data + b"\n\n",
    "no_final_newline": lambda data: data.rstrip(b"\n"),
    "joined": lambda data: data + data,
    "joined_on_windows": lambda data: 2 * (b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
    "prompt": lambda data: b"[admin@head1 logs]$ cat extract.txt\n" + data + b"[admin@head1 logs]$ \n",
    "banner": lambda data: b"Last login: Fri Mar  1 09:12:44 2024 from 192.0.2.7\n*** Welcome to hydra ***\n" + data,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


FORMS = {"clean": bytes, **SAVED_AS}


@pytest.mark.parametrize("format_name", [name for name in SAMPLES if "." not in name])
def test_every_ordinary_form_gives_the_clean_result(tmp_path, format_name):
    site = TrialSite(tmp_path / 'Côte d\'Azur [old] "site" *')
    samples = [each for each in SAMPLES if each.partition(".")[0] == format_name]
    for sample, (form, save) in product(samples, FORMS.items()):
        folder = f"raw/{sample}-{form}/{format_name}"
        site.write(f"{folder}/20261225T120000Z (é) [1]'s", save(SAMPLES[sample]))
        if format_name == "gridengine_qstat":
            site.write(f"{folder}/20261225T130000Z", "")
        if format_name == "htcondor_userprio":
            site.write(f"{folder}/first", save((REAL / "htcondor/userprio/00_empty.long.txt").read_bytes()))
    found = site.read().rows("select cluster, month, group_name, sum_hours(core_seconds) from usage group by all")
    for sample in samples:
        hours = {form: {row[1:3]: row[3] for row in found if row[0] == f"{sample}-{form}"} for form in FORMS}
        assert any(hours["clean"].values()), sample
        assert hours == dict.fromkeys(hours, hours["clean"]), sample
    assert site.rows("select cluster, message from problems") == []


def records_of(sample, data):
    parsed = parse_bytes(sample.partition(".")[0], data, stamp=STAMP if "qstat" in sample else "")
    return parsed, [
        {name: value for name, value in row.items() if name not in ("source_line", "job_index")}
        for row in parsed.records.to_pylist()
    ]


def damage(rng, data):
    """The damaged bytes, and the stretch of the original that was touched."""
    start = rng.randrange(len(data))
    end = min(start + rng.randrange(1, 300), len(data))
    return rng.choice(
        [
            (data[:start], start, len(data)),
            (data[:start] + bytes([rng.randrange(256)]) + data[start + 1 :], start, start + 1),
            (data[:start] + data[end:], start, end),
            (data[:start] + data[rng.randrange(len(data)) :][:80] + data[start:], start, start),
        ]
    )


@pytest.mark.parametrize("quarter", matrix(range(4)))
@pytest.mark.parametrize("sample", SAMPLES)
def test_damage_never_crashes_a_reader_and_spares_other_records(sample, quarter):
    rng, data = random.Random(sample), SAMPLES[sample]
    clean, records = records_of(sample, data)
    firsts = clean.records["source_line"].to_pylist()
    is_by_line = sample in invented.LOGS or sample in ("htcondor_history.jsonl", "gridengine_qstat")
    for damaged, start, end in [damage(rng, data) for _ in range(40)][quarter::4]:
        parsed, kept = records_of(sample, damaged)
        first_line, last_line = data.count(b"\n", 0, start) + 1, data.count(b"\n", 0, end) + 1
        if "qstat" in sample and any("snapshot is cut off" in each.message for each in parsed.problems):
            assert (kept, parsed.summary.covers) == ([], [])  # or the jobs it lacks would seem to have ended
        elif is_by_line and first_line >= firsts[0]:
            lasts = [line - 1 for line in firsts[1:]] + [data.count(b"\n")]
            untouched = [
                each
                for each, first, last in zip(records, firsts, lasts, strict=True)
                if last < first_line - 1 or first > last_line + 1
            ]
            assert [each for each in untouched if each not in kept] == [], damaged
            if len(damaged) == len(data):  # nothing was removed, so every record is there, or is reported
                assert len(kept) + parsed.summary.ignored >= len(records) or parsed.problems, damaged


@pytest.mark.parametrize(("seed", "copies"), matrix([(2, 2), (0, 12), (1, 12)]))
def test_damaged_files_of_every_format_go_through_a_whole_run(site, seed, copies):
    rng = random.Random(seed)
    for sample, data in SAMPLES.items():
        for number in range(copies):
            site.write(
                f"raw/c{number}/{sample.partition('.')[0]}/20261225T12{number:02}00Z.{sample}", damage(rng, data)[0]
            )
    site.run().command("run")
    assert site.problems()


def test_files_that_do_not_belong_stop_no_others(site):
    good = lsf(job(1, "2024-03-05"))
    site.write(LSF_LOG, good)
    site.write("raw/hydra/lsf_acct/a.pbs", SAMPLES["pbs_acct"])
    site.write("raw/hydra/lsf_acct/b.gz", gzip.compress(SAMPLES["lsf_acct"])[:-30])
    (site.root / "raw/hydra/lsf_acct/c.link").symlink_to("nowhere")
    site.write("raw/hydra/lsf_acct/d.utf16", good.encode("utf-16"))
    site.write("raw/hydra/lsf_acct/e.zst", pa.compress(SAMPLES["lsf_acct"], "zstd", asbytes=True)[:-30])
    site.write("raw/hydra/lsf_acct/f.cr", 2 * good.replace("\n", "\r"))
    site.write("raw/hydra/lsf_act/log", good)
    site.write("raw/stray", good)
    for leftover in (".lsb.acct.swp", "lsb.acct~", "#lsb.acct#", ".DS_Store"):
        site.write(f"raw/hydra/lsf_acct/{leftover}", "junk 1 2 3")

    assert site.read().hours() == {("2024-03", "hydra", "orchid"): 1}
    causes = [
        "looks like pbs_acct",
        "cut off",
        "link is broken",
        "UTF-16",
        "cut off",
        "carriage return",
        "did you mean 'lsf_acct'",
        "belong in raw/",
    ]
    assert [cause for cause, problem in zip(causes, site.problems(), strict=True) if cause not in problem[2]] == []

    site.write("raw/hydra/lsf_acct/b.gz", gzip.compress(lsf(job(2, "2024-03-05")).encode()))
    forget(site, "raw/stray")
    assert (site.hours()["2024-03", "hydra", "orchid"], len(site.problems())) == (2, 6)


@pytest.mark.long
def test_limits_are_met_quickly_and_in_little_memory(site):
    record = lsf(job(1, "2024-03-05"))
    site.write(LSF_LOG, record + '"JOB_FINISH" "10.1" "' + "x" * 20 * MEBIBYTE + '"\n' + lsf(job(2, "2024-03-05")))
    site.write("raw/hydra/lsf_acct/bomb.zst", pa.compress(b"\n" * 64 * MEBIBYTE, "zstd", asbytes=True) * 500)
    site.write("raw/hydra/lsf_acct/junk.gz", gzip.compress(b"x\n" * 32 * MEBIBYTE))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    site.write(
        "raw/vela/moab_profile/laughs.xml",
        f'<!DOCTYPE Data [<!ENTITY e0 "ha">{entities}]>\n<Data><group ID="&e9;"><Profile/></group></Data>',
    )
    site.write(
        "raw/vela/moab_profile/deep.xml",
        "<Data>" + "<x>" * 100_000 + "<Profile/>" + "</x>" * 100_000 + "</Data>",
    )
    long_run = 'SpecDuration="1" StartTime="1000000000,1699999999" TPSD="1*700000000"'
    site.write("raw/vela/moab_profile/long.xml", f'<Data><group ID="a"><Profile {long_run}/></group></Data>')
    peak = "import atexit, resource; atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))"

    out, _ = site.start("run", before=peak).communicate(timeout=120)

    assert int(out.split()[-1]) < 1_500_000  # kB
    assert site.hours() == {("2024-03", "hydra", "orchid"): 2}
    rejected = dict(
        site.rows(
            "select parse_filename(source_file), string_agg(message) from problems where severity = 'rejected' "
            "group by 1"
        )
    )
    causes = {
        "lsb.acct": "limit of 16 MiB",
        "bomb.zst": "expands",
        "junk.gz": "short lines",
        "laughs.xml": "DOCTYPE",
        "deep.xml": "32",
        "long.xml": "1,?000,?000",
    }
    assert {name: rejected[name] for name, cause in causes.items() if not re.search(cause, rejected[name])} == {}


@pytest.mark.parametrize(
    ("name", "stamp"),
    [
        ("qstat-2026-12-25T113209Z.txt", "2026-12-25T11:32:09+00:00"),
        ("20261225T113209Z", "2026-12-25T11:32:09+00:00"),
        ("node12_2026-12-25.xml.gz", "2026-12-25T00:00:00"),
        ("qstat.2026-12-25.1.gz", "2026-12-25T00:00:00"),
        ("qstat_20261225_1130.txt", "2026-12-25T11:30:00"),
        ("2026-12-25T11:32:09-05:00", "2026-12-25T11:32:09-05:00"),
        ("qstat.1798198329", "2026-12-25T11:32:09+00:00"),
        ("qstat.2026-13-45", None),
    ],
)
def test_times_in_names(name, stamp):
    assert stamps.stamp_in(name) == stamp


def sheet(tmp_path, text):
    (tmp_path / "credits.csv").write_text(text, newline="")
    return read_sheet(tmp_path / "credits.csv", ["month", "group_name", "amount"])


@pytest.mark.parametrize(
    "text",
    [
        "month,group,amount\n2024-03,007,1250.50\n",
        "\ufeffCredits for 2024;;\r\n;;\r\n Month ; Group Name ;AMOUNT;\r\n;;\r\n01.03.2024;007;1.250,50 €\r\n",
        'month,group,amount\nMarch 2024, 007 ,"1,250.50"\nmonth,group,amount\n\n',
        "month\tgroup\tamount\n03/2024\t007\tEUR 1 250,5",
        "amount,month,group\n1250.5,2024/3/1 00:00:00,007",
    ],
)
def test_sheets_as_spreadsheets_save_them(tmp_path, text):
    (row,) = sheet(tmp_path, text)
    assert (row.month("month"), row.required("group_name"), row.amount("amount", "EUR")) == (
        "2024-03",
        "007",
        Decimal("1250.50"),
    )


@pytest.mark.parametrize(
    ("written", "day"), [("13/04/2024", 13), ("04/13/2024", 13), ("3.4.2024", 3), ("3 Apr 2024", 3), ("20240403", 3)]
)
def test_dates_that_have_one_reading(tmp_path, written, day):
    assert sheet(tmp_path, f"month,group,amount\n{written},a,1")[0].date("month") == datetime(2024, 4, day)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("03/04/2024,a,1", "line 2, column month: '03/04/2024' can be read in more than one way"),
        ("Mar-24,a,1", "more than one way"),
        ("45383,a,1", "not a date"),
        ("2024-03,a,1.250", "column amount: '1.250' can be read in more than one way"),
        ("2024-03,a,$5", "site's currency"),
        ("2024-03,a,-5", "not a positive amount"),
        ("2024-03,a,12,50", "more cells than the header"),
        ('2024-03,"a,1\n2024-04,b,2', "quote"),
    ],
)
def test_an_ambiguous_cell_is_refused_by_its_place(tmp_path, row, message):
    with pytest.raises(UsageError, match=message):
        (found,) = sheet(tmp_path, f"month,group,amount\n{row}")
        found.month("month"), found.amount("amount", "EUR")


def test_an_accent_that_is_saved_apart_from_its_letter_names_the_same_group(site):
    site.write("groups.csv", "group\nge\u0301nome\n")
    assert [row.cells["group_name"] for row in read_sheet(site.root / "groups.csv", ["group_name"])] == ["g\xe9nome"]
