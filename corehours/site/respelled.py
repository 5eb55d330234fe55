"""A site's sheets and settings, with each name as the records spell it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from corehours.errors import UsageError
from corehours.measures import DIMENSIONS
from corehours.site import erased
from corehours.site.organisation import Groups, Memberships, membership_rows, read_groups, read_memberships
from corehours.site.recorded_names import RecordedNames
from corehours.site.sheets import SheetRow, heading
from corehours.site.spelling import Spellings

if TYPE_CHECKING:
    from corehours.site.allocations import Allocation
    from corehours.site.config import Cluster, Config
    from corehours.site.directory import SiteDirectory
    from corehours.site.rate_cards import RateCard
    from corehours.site.section import Dimensions

Entry = TypeVar("Entry", bound="Dimensions")

NAMED_IN_SETTINGS = ("user_name", *(each.name for each in DIMENSIONS))
OWN_NAME = ("group", "group_name")  # in an entry's `groups`


@dataclass(frozen=True)
class Respelled:
    site: "SiteDirectory"
    names: RecordedNames

    @cached_property
    def _membership_rows(self) -> list[SheetRow]:
        return membership_rows(self.site.root / "users.csv")

    @cached_property
    def before_aliases(self) -> Spellings:
        listed = [row.required("group_name") for row in self._membership_rows]
        return self.names.of("group_name").adding([*listed, *self.site.config.aliases])

    @cached_property
    def _after_aliases(self) -> Spellings:
        aliased = set(map(self.before_aliases.of, self.site.config.aliases))
        return Spellings(self.before_aliases.names - aliased).adding(self.site.config.aliases.values())

    @cached_property
    def aliases(self) -> dict[str, str]:
        typed = {spelling: self._after_aliases.of(group) for spelling, group in self.site.config.aliases.items()}
        return {self.before_aliases.of(spelling): group for spelling, group in typed.items()} | typed

    def group(self, typed: str) -> str:
        """The group that a name stands for, after aliases."""
        if typed in self._after_aliases.names:
            return typed
        return self.aliases.get(self.before_aliases.of(typed)) or self._after_aliases.of(typed)

    def group_of(self, row: SheetRow) -> str:
        return erased.group_of(row, self.group(row.required("group_name")), self.site.erased_people)

    def cluster_of(self, row: SheetRow) -> str | None:
        return self.names.of("cluster").of(row.cells["cluster"]) if row.text("cluster") else None

    @cached_property
    def membership_rows(self) -> list[SheetRow]:
        def respelled(row: SheetRow) -> SheetRow:
            user = self.names.of("user_name").of(row.required("user_name"))
            group, cluster = self.before_aliases.of(row.cells["group_name"]), self.cluster_of(row) or ""
            return replace(row, cells=row.cells | {"user_name": user, "group_name": group, "cluster": cluster})

        return list(map(respelled, self._membership_rows))

    @cached_property
    def memberships(self) -> Memberships:
        of_erased = (row for each in self.site.erased_people for row in each.memberships)
        return read_memberships(self.membership_rows, self.site.zone, of_erased)

    @cached_property
    def groups(self) -> Groups:
        return read_groups(self.site.root / "groups.csv", self.site.zone, self.group_of)

    @cached_property
    def allocations(self) -> list["Allocation"]:
        from corehours.site.allocations import read_allocations

        return read_allocations(self.site)

    @cached_property
    def config(self) -> "Config":
        return self.settings(self.site.config)

    @cached_property
    def rate_card(self) -> "RateCard":
        from corehours.site.rate_cards import rate_card_of

        return rate_card_of(self.config, self.groups)

    def settings(self, config: "Config") -> "Config":
        clusters = {name: self._cluster(name, each) for name, each in config.clusters.items()}
        return config.model_copy(update={"aliases": self.aliases, "clusters": clusters})

    def _cluster(self, name: str, typed: "Cluster") -> "Cluster":
        kinds = ("internal", "rates", "units", "factors", "power")
        entries = {kind: [self._entry(name, each) for each in getattr(typed, kind)] for kind in kinds}
        if (cluster := typed.model_copy(update=entries)) != typed:
            try:
                cluster.check_prices()  # two spellings may have become one
            except ValueError as error:
                raise UsageError(f"{self.site.config_file}: clusters.{name}: {error}") from None
        return cluster

    def _entry(self, cluster: str, entry: Entry) -> Entry:
        typed = {field: value for field in NAMED_IN_SETTINGS if (value := getattr(entry, field, None))}
        update: dict[str, Any] = {field: self.names.of(field, cluster).of(value) for field, value in typed.items()}
        if cells := getattr(entry, "groups", None):
            update["groups"] = {
                column: self.group(value) if heading(column) in OWN_NAME else value for column, value in cells.items()
            }
        return entry.model_copy(update=update)
