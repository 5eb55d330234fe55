"""The reports of who used how many hours, and how efficiently."""

from dataclasses import replace

from corehours import measures
from corehours.capacity.models import AVAILABILITY
from corehours.engine.inputs import every_month
from corehours.ledger.daily_usage.models import DAILY_USAGE
from corehours.reports.columns import COMPLETENESS, CORE_HOURS, HOURS
from corehours.reports.rollup.breakdowns import OF_THE_LEDGER
from corehours.reports.rollup.recipe import Source
from corehours.reports.rollup.report import Rollup, report
from corehours.runs.columns import EVIDENCE, GROUP, USER
from corehours.tables import CLUSTER, MONTH, integers, numbers

DAILY = Source(("reports/hours/daily",), (DAILY_USAGE,), OF_THE_LEDGER)

ROLLUP_OF_HOURS = Rollup(
    DAILY,
    sql=("reports/hours/hours", "reports/hours/with_shares"),
    by=("cluster", "group_name"),
    figures=(*(each.name for each in HOURS), "users", "share_pct", "is_provisional", "is_partial"),
    measure="core_hours",
)

GROUP_HOURS = report(
    "group_hours",
    "a group on a cluster in a month, as now known",
    key=(MONTH, CLUSTER, GROUP),
    figures=(
        *HOURS,
        *integers(users="Different users; null where the evidence names none."),
        *numbers(
            share_pct="Its part of the cluster's hours, without `(internal)`.",
            capacity_pct="Its part of the cluster's available hours.",
        ),
        EVIDENCE.meaning("The kind of evidence that gave most of the hours."),
        *COMPLETENESS,
    ),
    source=DAILY,
    also_reads=(AVAILABILITY,),
    sql=("reports/hours/hours", "reports/hours/with_shares", "reports/hours/group_hours"),
    order="cluster, core_hours desc, group_name",
    rollup=ROLLUP_OF_HOURS,
    adds_up_where="true",
    is_frozen=True,
)

USER_HOURS = report(
    "user_hours",
    "a user in a group on a cluster in a month",
    key=(MONTH, CLUSTER, GROUP, USER),
    figures=(*HOURS, *COMPLETENESS),
    source=DAILY,
    sql=("reports/hours/hours",),
    order="cluster, group_name, core_hours desc, user_name",
    rollup=replace(ROLLUP_OF_HOURS, by=("cluster", "group_name", "user_name")),
    adds_up_where="true",
    is_frozen=True,
)

EFFICIENCY = report(
    "efficiency",
    "how a group used the cores that it held on a cluster in a month",
    key=(MONTH, CLUSTER, GROUP),
    figures=(
        CORE_HOURS,
        measures.CPU_HOURS.in_reports,
        *numbers(
            measured_core_hours="The core-hours whose CPU time is known.",
            cpu_efficiency_pct="`cpu_hours` over `measured_core_hours`.",
            idle_core_hours="For each run, the hours that it held less its CPU time, but not below 0.",
            memory_efficiency_pct="Peak memory over allocated, weighted by GiB-hours, of runs where both are known.",
            time_limit_used_pct="Core-hours over those that the time limits allowed, of ended runs that had one.",
            failed_core_hours="Held by runs that failed or were killed; null where outcomes are unknown.",
            **{size.column: f"Held by jobs of {size.label}; null without jobs." for size in measures.JOB_SIZES},
        ),
        *COMPLETENESS,
    ),
    source=DAILY,
    sql=("reports/hours/efficiency",),
    order="cluster, core_hours desc, group_name",
    adds_up_where="true",
)


# For the annual report. It is not stored.
_COMPARED = ("active_users", "new_users", "active_groups", "new_groups", "jobs", "core_hours", "gpu_hours")
ACTIVITY = Rollup(
    Source(("reports/hours/user_months",), (every_month(USER_HOURS),), ("cluster", "group_name")),
    sql=("reports/hours/activity",),
    by=(),
    figures=(
        "months",
        *(name + ending for name in _COMPARED for ending in ("", "_year_before")),
        "is_provisional",
        "is_partial",
    ),
    measure="core_hours",
    is_ranked=False,
    periods=("year", "fiscal-year", "quarter", "month"),
)
# A column of groups.csv may change within a month, so that needs days.
ACTIVITY_BY_DAY = replace(
    ACTIVITY,
    source=replace(ACTIVITY.source, sql=("reports/hours/user_days",), reads=(every_month(DAILY_USAGE),)),
)
