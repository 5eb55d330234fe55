"""Small tables that sum up each format's spans, so that later steps can plan without reading the spans."""

from corehours.formats import registry
from corehours.runs.columns import FORMAT
from corehours.tables import CLUSTER, MONTH, Table, flags, instants, integers, numbers, texts

LEAST_SETTLE_DAYS = 7

FEED = (MONTH.meaning("The month of the spans' dedupe times."), CLUSTER, FORMAT)

FEED_DAYS_OF = {
    name: Table(
        f"{name}_days",
        "cache/spans",
        "the runs of a job log that ended on one day, and lasted about as long",
        (
            *FEED,
            *integers(days="The runs' length in days, rounded up; a week at least.", runs="How many runs."),
            *numbers(core_seconds="The core-seconds that the runs held."),
            *instants(first_at="When the first of the runs ended.", last_at="When the last of them ended."),
        ),
        is_monthly=True,
    )
    for name in registry.OF_USAGE
}

FEED_HOLDERS_OF = {
    name: Table(
        f"{name}_holders",
        "cache/spans",
        "the runs of a job log that ended on one day, in one queue or for one user; none if it has one extract",
        (
            *FEED[:2],
            *flags(is_of_queue="Else the row is of a user.", is_repeated="Some run was read more than once."),
            *texts(queue="Null in a user's row, or if unknown."),
            *integers(user_hash="Stands for the user. Null in a queue's row, or if unknown."),
            *numbers(
                seconds="The core-seconds that the runs held, rounded so that they add up exactly.",
                first_at="When the first of the runs ended, in epoch seconds.",
                last_at="When the last of them ended.",
                submitted_at="When the last became eligible; `last_at` if only ended jobs are logged.",
            ),
        ),
        is_monthly=True,
    )
    for name in registry.OF_USAGE
}

FEED_MONTHS_OF = {
    name: Table(
        f"{name}_months",
        "cache/spans",
        "what a feed's spans of one month hold for a month that they reach; and one more, with their counts",
        (
            *FEED,
            *texts(reached_month="Null in the row of counts."),
            *flags(has_runs="Runs of jobs.", has_usage="Any core-hours.", has_capacity="The machine's size (Moab)."),
            *integers(duplicates="Copies dropped.", rejected="Records set aside.", running="Runs that have not ended."),
            *texts(
                digest="A hash of the spans that reach the month, so that a change elsewhere leaves it alone.",
                problems_digest="A hash of the spans with a problem, if any.",
                subtasks_digest="A hash of the sub-tasks, if any.",
            ),
        ),
        is_monthly=True,
    )
    for name in registry.OF_USAGE
}
