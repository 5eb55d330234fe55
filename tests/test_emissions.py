"""Energy and carbon."""

import pytest

from tests.test_resources import export, record

CARBON = "carbon = [{ from = 2024-01-01, pue = 1.5, grams_per_kwh = 200 }]\n"
WATTS = "[clusters.birch]\npower = [{ from = 2024-01-01, core_watts = 10 }]\n"
GPU = ",gres/gpu=1,gres/gpu:a100=1"


def emitted(site, settings, *jobs, columns="facility_kwh, kg_co2e, marks"):
    site.write("corehours.toml", settings)
    (row,) = export(site, *jobs).read().rows(f"select {columns} from emissions")
    return tuple(round(each, 9) if isinstance(each, float) else each for each in row)


def test_the_manuals_example(site):
    settings = (
        "carbon = [{ from = 2024-01-01, pue = 1.4, grams_per_kwh = 210 }]\n[clusters.birch]\n"
        "power = [{ from = 2024-01-01, core_watts = 8, gpu_watts = 300, memory_gib_watts = 0.4 }]\n"
        "factors = [{ from = 2024-01-01, times = 3 }]"
    )
    job = record(1, cores=16, tres=f"{GPU},mem=64G")
    assert emitted(site, settings, job) == (6.3504, 1.333584, "estimated_kwh≈ facility_kwh≈ kg_co2e≈")


def test_a_change_within_a_run_and_within_a_day_counts_from_its_instant(site):
    settings = CARBON + (
        "[clusters.birch]\ncarbon = [{ from = 2024-03-01T08:00:00, pue = 1, grams_per_kwh = 100 }]\n"
        "power = [{ from = 2024-01-01, core_watts = 100 }, { from = 2024-03-01T04:00:00, core_watts = 200 }]"
    )
    facility, kg, _ = emitted(site, settings, record(1, cores=1))
    assert (facility, kg) == pytest.approx(((0.4 + 0.8) * 1.5 + 0.4, (0.4 + 0.8) * 1.5 * 0.2 + 0.04))


def test_watts_follow_a_group_that_moves(site):
    site.write("groups.csv", "group,room,from\norchid,old,\norchid,new,2024-03-01T05:00")
    power = '{ from = 2024-01-01, core_watts = 10 }, { from = 2024-01-01, groups = { room = "new" }, core_watts = 30 }'
    settings = f"[clusters.birch]\npower = [{power}]"
    assert emitted(site, settings, record(1), columns="estimated_kwh, kg_co2e") == (0.4, None)


@pytest.mark.parametrize(
    ("settings", "jobs", "expected"),
    [
        (CARBON + WATTS, [record(1, tres=GPU)], (0.06, 0, "kg_co2e≥≈")),
        (CARBON + WATTS.replace("01-01", "03-01T05:00:00"), [record(1)], (0.03, 10, "kg_co2e≥≈")),
        (CARBON.replace("01-01", "03-01T05:00:00") + WATTS, [record(1)], (0.03, 0, "kg_co2e≥≈")),
        (CARBON, [record(1)], (None, 20, "")),
    ],
    ids=["no watts for GPUs", "watts begin late", "carbon begins late", "no watts at all"],
)
def test_what_is_left_out_makes_a_lower_bound(site, settings, jobs, expected):
    columns = "kg_co2e, core_hours_without_energy, regexp_extract(coalesce(marks, ''), 'kg_co2e.*')"
    assert emitted(site, settings, *jobs, columns=columns) == expected


def test_a_closed_months_statement_keeps_its_figure(site, tmp_path):
    site.write("corehours.toml", CARBON + WATTS)
    export(site, record(1, cores=200), record(2, "2024-05-01")).close("2024-03")
    site.write("corehours.toml", CARBON + WATTS.replace("= 10", "= 20"))
    site.run()
    site.command("statement", "--month", "2024-03", "--output", tmp_path)
    assert "Emissions: ≈6.00 kg CO₂e." in (tmp_path / "orchid.html").read_text()
    assert site.value("select kg_co2e from emissions where month = '2024-03'") == pytest.approx(12)


def test_a_site_without_the_settings_is_told_of_them(site):
    assert "need `carbon`" in export(site, record(1)).run().command("report", "emissions", status=2).err


def test_an_entry_that_drops_watts_is_refused_by_its_own_key(site):
    power = "{ from = 2024-01-01, core_watts = 1, gpu_watts = 9 }, { from = 2024-02-01, core_watts = 2 }"
    site.write("corehours.toml", f"[clusters.birch]\npower = [{power}]")
    assert "leaves out `gpu_watts`" in site.command("run", status=2).err
