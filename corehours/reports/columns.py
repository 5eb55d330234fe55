"""Columns that several reports have."""

from corehours import measures
from corehours.tables import flags, integers, numbers, texts

CORE_HOURS = measures.CORE_HOURS.in_reports
(IS_PROVISIONAL,) = flags(is_provisional="More hours may still arrive for this month.")
(IS_PARTIAL,) = flags(is_partial="Records are missing for some of the time, so the hours are a lower bound.")
COMPLETENESS = (IS_PROVISIONAL, IS_PARTIAL)
HOURS = (
    CORE_HOURS,
    *numbers(estimated_core_hours="The part of `core_hours` that is estimated."),
    *(each.in_reports for each in measures.OTHER_MEASURES),
    *integers(jobs="Runs that ended in the month; null where the cluster has no job log for it."),
)
(QUEUE,) = texts(queue="Queue or partition.")
WAITING = numbers(
    waiting_core_hours="Cores × hours waited: those then held, else those asked for; null if the records do not tell.",
    waiting_gpu_hours="GPUs asked for × hours waited.",
)
