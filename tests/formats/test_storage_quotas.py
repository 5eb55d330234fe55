"""The four forms of readings of storage. All samples are invented, from the programs' sources and manuals."""

import json
import re
import subprocess

import pytest

from corehours.formats import registry
from scripts.invented import at, mmrepquota
from tests.support.sites import TESTS, parse_bytes

TIB = 2**40
HEADER = "read_at,group_name,used_bytes\n"
HEADINGS = "     Filesystem  kbytes   quota   limit   grace   files   quota   limit   grace\n"
RECORD = {"resource": "home", "mountpoint": "/home", "user": "ada", "pi": "noor", "dt": "2026-04-01T00:00:00Z"}


def parsed(text, **context):
    return parse_bytes("storage_quotas", text.encode(), **{"stamp": "2026-04-01T00:00:00"} | context)


def rows(text, columns="group_name used_bytes", **context):
    found = parsed(text, **context)
    assert found.problems == []
    return [tuple(row.values()) for row in found.records.select(columns.split()).to_pylist()]


def problems(text):
    return [(each.line, each.kind.code, each.message) for each in parsed(text).problems]


def lfs(name, figures, kind="grp"):
    return f"Disk quotas for {kind} {name} (gid 5001):\n{HEADINGS}  /lustre {figures}\n"


FORMS = {
    "mmrepquota": "*** Report for FILESET quotas on work\n" + mmrepquota([("FILESET", "optics", 4, 0)]),
    "lfs": lfs("optics", "4 0 0 - 1 0 0 -"),
    "xdmod": json.dumps([RECORD | {"pi": "optics", "logical_usage": 4096}], indent=1),
    "csv": HEADER + "2026-04-01,optics,4096\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_known_by_its_content_also_as_windows_saves_it(form):
    assert registry.detect(FORMS[form].encode()).name == "storage_quotas"
    for text in (FORMS[form], "\ufeff" + FORMS[form].replace("\n", "\r\n").rstrip()):
        assert rows(text) == [("optics", 4096)]
        assert registry.load("storage_quotas").needs_stamp(text.encode()) == (form in ("mmrepquota", "lfs"))


def test_mmrepquota_has_kinds_of_owner_and_encoded_names():
    text = mmrepquota([("USR", "ada", 1, 0), ("GRP", "a%3Ab", 2, 8), ("FILESET", "optics", 3, 0)])
    assert rows(text, "owner_kind user_name uid group_name quota_bytes") == [
        ("user", "ada", 5001, None, None),
        ("group", None, None, "a:b", 8192),
        ("fileset", None, None, "optics", None),
    ]
    assert [each[:2] for each in problems(text[:-30])] == [(4, "damaged_record")]


def test_lfs_quota_has_long_mount_points_stars_targets_and_remarks():
    text = (
        f"Disk quotas for usr ada (uid 501):\n{HEADINGS}/lustre/scratch-large/\n  21*  20 30 6d23h 412* 0 0 -\n"
        "lustre-MDT0000_UUID\n  1 - 0 - 412 - 0 -\nlustre-OST0000_UUID  20 - 8 - - - - -\n"
        "Total allocated inode limit: 0, total allocated block limit: 8\nuid 501 is using default block quota setting\n"
        + lfs("77", "5 0 9 - 1 0 0 -", "prj")
    )
    assert rows(text, "source_line owner_kind file_system used_bytes quota_bytes files") == [
        (1, "user", "/lustre/scratch-large", 21 * 1024, 20 * 1024, 412),
        (10, "project", "/lustre", 5 * 1024, 9 * 1024, 1),
    ]


def test_lfs_quota_lists_all_owners_under_one_title():
    text = (
        "Disk grp quotas\n Filesystem quota_id kbytes bquota blimit bgrace files iquota ilimit igrace\n"
        " /lustre optics 4 0 0 - 1 0 0 -\n /lustre 5007 8 0 0 - 1 0 0 -\n"
    )
    assert rows(text, "source_line group_name used_bytes") == [(3, "optics", 4096), (4, "5007", 8192)]


def test_no_number_in_brackets_is_used():
    text = lfs("optics", "[4] 0 0 - 1 0 0 -") + "Some errors happened when getting quota info.\n"
    found = parsed(text + lfs("neuro", "8 0 0 - [1] 0 0 -"))
    assert [(each.line, each.kind.code) for each in found.problems] == [
        (1, "unreliable_reading"),
        (5, "unreliable_files"),
    ]
    assert found.records.select(["group_name", "files"]).to_pylist() == [{"group_name": "neuro", "files": None}]
    assert parsed(text).summary.covers == []  # so the reading before still stands


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lfs("optics", "2.003G 0k 0k - 1 0 0 -").replace("kbytes", "used"), "rounded; take it with `lfs quota -a -g"),
        (mmrepquota([("GRP", "optics", 4, 0)]).replace(":4:", ":4G:"), "rounded; take it with `mmrepquota -Y"),
        ("*** Report for GRP quotas on work\n   Block Limits   |  File Limits\n", "take it with `mmrepquota -Y"),
        ("*** Report for user quotas on device /dev/sda1\n", "repquota; turn it into CSV"),
        (f"{HEADINGS} /lustre 4 0 0 - 1 0 0 -\n", "no title names an owner"),
        (mmrepquota([]), "has no owner"),
        (FORMS["xdmod"][:-3], "cut off on line"),
        (FORMS["xdmod"].replace("4096", '"4G"'), "another type"),
        ("read_at,used_bytes\n2026-04-01,5\n", "group_name or user_name"),
        ("2026-04-01,optics,5\n", "CSV with a header"),
        (FORMS["csv"].replace("\n", "\r"), "carriage returns"),
    ],
)
def test_what_cannot_be_billed_from_is_refused_with_the_cure(text, said):
    ((_, code, message),) = problems(text)
    assert (code, said in message) == ("wrong_content", True), message


def test_a_listing_that_is_cut_off_is_a_problem():
    assert [each[0] for each in problems(FORMS["lfs"] + lfs("neuro", "8 0 0"))] == [4, 6]


def test_xdmod_has_logical_usage_and_the_soft_threshold_else_the_hard_one():
    records = [
        RECORD | {"logical_usage": 1, "physical_usage": 2, "soft_threshold": 5, "hard_threshold": 6},
        RECORD | {"user": 'b"{', "logical_usage": 1, "hard_threshold": 6},
        RECORD | {"user": "cy", "logical_usage": 1, "soft_threshold": 2**64 - 1},
    ]
    text = "[" + ",\n".join(map(json.dumps, records)) + "]"
    assert rows(text, "source_line used_bytes quota_bytes") == [(1, 1, 5), (2, 1, 6), (3, 1, None)]


@pytest.mark.parametrize(
    "text",
    [
        "Storage in April\n\nRead At;Group;Used Bytes;Note\n2026/04/01;optics;1.099.511.627.776;a, b\n;;;\n",
        f'"used_bytes", "read_at", "group_name"\n"1,099,511,627,776", {at("2026-03-31T22:00")}, optics \n',
        f"{HEADER}{HEADER}group_name\tread_at\tused_bytes\tquota_bytes\noptics\t2026-03-31T22:00Z\t{TIB}.00\tnone\n",
    ],
)
def test_csv_is_read_as_people_save_it(text):
    ((when, *rest),) = rows(text, "snapshot_at group_name used_bytes quota_bytes", zone="Europe/Berlin")
    assert (when.timestamp(), *rest) == (at("2026-03-31T22:00"), "optics", TIB, None)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("01/04/2026,a,5", "the time"),
        ("2026-04-01,,5", "no owner"),
        ("2026-04-01,a,1.09951E+12", "rounded"),
        ("2026-04-01,a,1.5T", "rounded"),
        ("2026-04-01,a,-5", "whole number"),
        ("2026-04-01,a,", "whole number"),
        ("2026-04-01,a,1,024", "3 cells"),
        ('2026-04-01,"a,5', "quote"),
        ("2099-04-01,a,5", "future"),
        ("2026-04-01,optics,5", "several figures"),
    ],
)
def test_a_bad_row_of_csv_is_named_by_its_line_and_costs_no_other(row, said):
    text = FORMS["csv"] + row + "\n2026-04-01,neuro,1\n"
    ((line, _, message),) = problems(text)
    assert (line, said in message) == (3, True), message
    assert {"optics", "neuro"} == {*parsed(text).records["group_name"].to_pylist()}


SOURCES = {
    "repquota": "Group,BlockStatus,FileStatus,BlockUsed,BlockSoftLimit,BlockHardLimit,BlockGrace,FileUsed,"
    "FileSoftLimit,FileHardLimit,FileGrace\noptics,ok,ok,3221225472,0,4294967296,0,12,0,0,0\n#5007,ok,ok,1,0,0,0,3,0,0,0\n",
    "zfs": f"optics\t{3 * TIB}\t{4 * TIB}\t12\n#5007\t1024\tnone\t3\n",
    "beegfs-ctl": "".join(
        f"\nQuota information for storage pool {pool} (ID: 1):\n\nname,id,size,hard,files,hard\n{own}\n"
        for pool, own in (
            ("Default", f"optics,5001,{TIB},{TIB},9,unlimited\n#5007,5007,1024,unlimited,3+,unlimited"),
            ("Fast", f"optics,5001,{2 * TIB},{3 * TIB},-,unlimited\n#5007,5007,0,{TIB},0,unlimited"),
        )
    ),
}


@pytest.mark.parametrize("program", SOURCES)
def test_the_manuals_recipes_give_csv(program, tmp_path):
    (recipe,) = re.findall(rf"(?m)^{program} .*", (TESTS.parent / "docs/storage.md").read_text())
    (tmp_path / "listing").write_text(SOURCES[program])
    text = subprocess.check_output(f"cat listing |{recipe.partition('|')[2]}", shell=True, cwd=tmp_path, text=True)
    found = rows(text, "group_name used_bytes quota_bytes")
    assert sorted(found) == [("#5007", 1024, None), ("optics", 3 * TIB, 4 * TIB)]
