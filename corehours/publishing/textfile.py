"""Writes metrics for node_exporter's textfile collector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Metric, generate_latest

from corehours.publishing.editions import write_for_all


class Gauge(NamedTuple):
    name: str  # after `corehours_`
    meaning: str
    samples: Sequence[tuple[dict[str, str], float]]  # labels and value


@dataclass
class _Collector:
    gauges: Sequence[Gauge]

    def collect(self) -> Iterable[Metric]:
        for gauge in (each for each in self.gauges if each.samples):
            metric = Metric(f"corehours_{gauge.name}", gauge.meaning, "gauge")
            for labels, value in gauge.samples:
                metric.add_sample(metric.name, labels, value)
            yield metric


def write_metrics(path: Path, figures: Sequence[Gauge], *, has_run_failed: bool, good_run_at: float | None) -> None:
    of_runs = [
        Gauge("run_failed", "1 if the last run failed, which leaves the figures as they were.", [({}, has_run_failed)]),
        Gauge("last_good_run_timestamp_seconds", "When a run last succeeded; 0 if none has.", [({}, good_run_at or 0)]),
    ]
    write_for_all(path, generate_latest(_Collector([*of_runs, *figures])))
