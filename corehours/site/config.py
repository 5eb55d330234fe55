"""The model of `corehours.toml`."""

import os
import re
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, ByteSize, Field, model_validator

from corehours.formats import registry
from corehours.formats.job_table import fields
from corehours.formats.settings import ReaderSettings
from corehours.measures import SERVICE_UNITS, STORAGE_MEASURES
from corehours.months import instant
from corehours.site.power import Carbon, Power, one_at_a_time
from corehours.site.price_checks import refuse_lapses_and_ties, refuse_repeats
from corehours.site.prices import Factor, Rate
from corehours.site.section import Amount, Dimensions, LowerCase, Section, When
from corehours.site.spelling import nearest

Attribute = Literal["unix_group", "project", "account", "department", "user_group", "user_name"]
Evidence = Literal["jobs", "profiles", "counters", "snapshots"]


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone{nearest(name, available_timezones())}") from None
    return name


def known_format(name: str) -> str:
    if name not in registry.NAMES:
        raise ValueError(f"{name!r} is not a format{nearest(name, registry.NAMES)}")
    return name


def known_column(name: str) -> str:
    if name not in fields.NAMES:
        raise ValueError(f"{name!r} is not a column of a table of jobs{nearest(name, fields.NAMES)}")
    return name


def folder_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,99}", name):
        raise ValueError(
            f"{name!r} cannot name a cluster: it must be a plain folder name, with no slash or leading dot"
        )
    return name


Zone = Annotated[str, AfterValidator(known_zone)]
CarbonCard = Annotated[list[Carbon], AfterValidator(one_at_a_time)]


class SourceEntry(Section, title="Source"):
    format: Annotated[str, AfterValidator(known_format)]
    path: str | None = Field(None, min_length=1)
    command: Annotated[list[str], Field(min_length=1)] | None = None
    interval_minutes: int | None = Field(None, gt=0)
    timeout_seconds: float = Field(300, gt=0)

    @model_validator(mode="after")
    def read_or_collected(self) -> Self:
        if self.path and (self.command or self.interval_minutes):
            raise ValueError("a source is either read from a `path` or collected by a `command`, not both")
        if (minutes := self.interval_minutes) and 60 % minutes and (minutes % 60 or 1440 % minutes):
            raise ValueError("`interval_minutes` must divide an hour, or be whole hours that divide a day")
        if not (self.path or self.command or registry.load(self.format).command):
            raise ValueError(f"{self.format} has no default command, so give a `path` or a `command`")
        return self


class Capacity(Section):
    start: When = Field(alias="from")
    cores: Amount | None = None
    gpus: Amount | None = None
    queue: str | None = None
    gpu_type: str | None = Field(None, pattern=r"^[^,=]+$")

    @model_validator(mode="after")
    def has_a_size(self) -> Self:
        if self.gpu_type and (self.gpus is None or self.cores is not None):
            raise ValueError("an entry with a `gpu_type` needs `gpus`, and takes no `cores`")
        if not self.gpu_type and self.cores is None:
            raise ValueError("`cores` is required")
        return self


class Downtime(Section):
    start: When = Field(alias="from")
    end: When = Field(alias="to")
    cores: Amount | None = None
    gpus: Amount | None = None
    gpu_type: LowerCase | None = Field(None, pattern=r"^[^,=]+$")
    planned: bool = True
    reason: str | None = None

    @model_validator(mode="after")
    def runs_forwards(self) -> Self:
        if instant(self.end, "UTC") <= instant(self.start, "UTC"):
            raise ValueError("`to` must be later than `from`; a date alone means the start of that day")
        return self


class Internal(Dimensions):
    user_name: str | None = None

    @model_validator(mode="after")
    def names_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError('an entry must say what it matches, as in { account = "bench" }')
        return self


class Cluster(Section, ReaderSettings):
    timezone: Zone | None = None
    group_by: list[Attribute] | None = None
    sources: list[SourceEntry] = []
    columns: dict[Annotated[str, AfterValidator(known_column)], str] = {}
    capacity: list[Capacity] = []
    downtime: list[Downtime] = []
    evidence: Evidence | None = None
    settle_days: Amount | None = None
    scheduler_names: list[str] = []
    threads_per_core: int = Field(1, gt=0)
    internal: list[Internal] = []
    charge_reservations: bool = False
    rates: list[Rate] = []
    units: list[Rate] = []
    factors: list[Factor] = []
    power: list[Power] = []
    carbon: CarbonCard = []

    @property
    def sizes(self) -> list[Capacity]:
        """The entries that give the whole cluster's cores."""
        return [entry for entry in self.capacity if entry.queue is None and entry.cores is not None]

    @property
    def is_file_system(self) -> bool:
        """Whether its sources or prices say so, before anything is read."""
        prices = {measure for rate in self.rates for measure in rate.prices}
        return not prices.isdisjoint(STORAGE_MEASURES) or any(
            each.format in registry.OF_STORAGE for each in self.sources
        )

    @model_validator(mode="after")
    def one_entry_at_a_time(self) -> Self:
        if len({(step.start, step.queue, step.gpu_type) for step in self.capacity}) < len(self.capacity):
            raise ValueError("two `capacity` entries have the same `from`")
        return self

    @model_validator(mode="after")
    def one_price_for_each_job(self) -> Self:
        self.check_prices()
        if any(SERVICE_UNITS in entry.prices for entry in self.units):
            raise ValueError("`units` make service units, so `service_unit` belongs in `rates`")
        if any(each in entry.prices for entry in self.units for each in STORAGE_MEASURES):
            raise ValueError("storage makes no service units, so its prices belong in `rates`")
        return self

    def check_prices(self) -> None:
        refuse_repeats("factors", self.factors)
        for key, entries in (("rates", self.rates), ("units", self.units), ("power", self.power)):
            refuse_repeats(key, entries)
            refuse_lapses_and_ties(key, entries)


class Checks(Section):
    unassigned_pct: Amount = 10
    reconciliation_pct: Amount = 10
    silent_days: Amount = 7
    overdue_hours: Amount = 26
    gap_days: int = Field(3, gt=0)


class Automation(Section):
    sensor_minutes: Amount = 60
    daily_at: time = time(3)
    keep_runs_days: Amount = 14


class Compute(Section):
    workers: int = Field(default_factory=lambda: os.cpu_count() or 1, gt=0)
    memory_per_worker: ByteSize = Field(ByteSize(600_000_000), ge=100_000_000)
    scheduler: str | None = None


class Statement(Section):
    issuer: str | None = None
    contact: str | None = None
    show: list[str] = []  # the columns of groups.csv that a statement prints


def one_address(text: str) -> str:
    """Returns the text if it is exactly one mail address, and refuses it otherwise.

    It is strict, so that nothing in it can add a header or a recipient.
    """
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", text, re.ASCII) or "=?" in text:
        raise ValueError(f"{text!r} is not one mail address, like pi@example.org")
    return text


def named_address(text: str) -> str:
    found = re.fullmatch(r"[^<>\x00-\x1f]*<(.*)>", text)
    one_address(found[1] if found else text)
    return text


class Mail(Section):
    host: str
    port: int = Field(587, gt=0, lt=65536)
    sender: Annotated[str, AfterValidator(named_address)]
    user: str | None = None
    starttls: bool = True
    alerts: list[Annotated[str, AfterValidator(one_address)]] = []
    budget_notices: list[Annotated[float, Field(gt=0, le=1000)]] = []


def absolute_path(text: str) -> str:
    if not text.startswith("/") or "\0" in text:
        raise ValueError(f"{text!r} must be a whole path, which begins with /")
    return str(Path(text))


def prom_file(text: str) -> str:
    if not text.endswith(".prom"):
        raise ValueError(f"{text!r} must name a file that ends in .prom, since node_exporter reads no other")
    return text


class Publish(Section):
    folder: Annotated[str, AfterValidator(absolute_path)] | None = None
    metrics: Annotated[str, AfterValidator(absolute_path), AfterValidator(prom_file)] | None = None


class Config(Section):
    timezone: Zone = "UTC"
    settle_days: Amount | None = None
    fiscal_year_start: int = Field(1, ge=1, le=12)
    currency: str | None = None
    carbon: CarbonCard = []
    aliases: dict[str, Annotated[str, Field(min_length=1)]] = {}
    clusters: dict[Annotated[str, AfterValidator(folder_name)], Cluster] = {}
    checks: Checks = Checks()
    automation: Automation = Automation()
    compute: Compute = Compute()
    statement: Statement = Statement()
    mail: Mail | None = None
    publish: Publish = Publish()

    @model_validator(mode="after")
    def rates_have_a_currency(self) -> Self:
        if self.rates and not self.currency:
            raise ValueError('rates need a `currency` at the top of the file, such as currency = "EUR"')
        return self

    @model_validator(mode="after")
    def aliases_are_direct(self) -> Self:
        for spelling, group in self.aliases.items():
            if self.aliases.get(group, group) != group:
                raise ValueError(f"[aliases] sends {spelling!r} to {group!r}, itself an alias; name the final group")
        return self

    @model_validator(mode="after")
    def scheduler_names_have_one_owner(self) -> Self:
        for cluster, settings in self.clusters.items():
            for name in settings.scheduler_names:
                if self.cluster_of_name[name] != cluster:
                    raise ValueError(
                        f"both {cluster} and {self.cluster_of_name[name]} list {name!r} in `scheduler_names`"
                    )
        return self

    @property
    def cluster_of_name(self) -> dict[str, str]:
        """The cluster that each of the schedulers' own names stands for."""
        return {name: cluster for cluster, settings in self.clusters.items() for name in settings.scheduler_names}

    @property
    def rates(self) -> dict[str, list[Rate]]:
        return {name: cluster.rates for name, cluster in self.clusters.items() if cluster.rates}

    @property
    def has_emissions(self) -> bool:
        return bool(self.carbon or any(each.power or each.carbon for each in self.clusters.values()))

    def cluster(self, name: str) -> Cluster:
        return self.clusters.get(name) or UNCONFIGURED

    def settle_days_of(self, cluster: str) -> float | None:
        own = self.cluster(cluster).settle_days
        return self.settle_days if own is None else own

    def zone_of(self, cluster: str) -> str:
        return self.cluster(cluster).timezone or self.timezone


UNCONFIGURED = Cluster()
