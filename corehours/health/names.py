"""Finds names that would change a bill unnoticed: mistyped in a sheet or a setting, or made up by a user."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from corehours.archive.catalog import acknowledged_in
from corehours.billing.charges.models import CHARGES
from corehours.billing.covered_use.models import COVERED_USE
from corehours.billing.inputs import BillingInputs
from corehours.billing.prices.models import PRICED
from corehours.engine import sql
from corehours.engine.files import fingerprint
from corehours.formats import registry
from corehours.health.findings import Finding, Health
from corehours.ledger.groups.models import GROUPED_KINDS
from corehours.measures import DIMENSIONS, INTERNAL
from corehours.months import local_time
from corehours.reports.hours.models import GROUP_HOURS
from corehours.reports.models import SPLITS
from corehours.reports.storage.models import STORAGE
from corehours.site.emptied_sheets import emptied_sheets
from corehours.site.prices import Entry
from corehours.site.respelled import NAMED_IN_SETTINGS, OWN_NAME
from corehours.site.sheets import heading, read_sheet
from corehours.site.spelling import folded, near_misses, nearest, shortened

MOST_HINTS = 20  # each looks at every name that was seen
MOST_NAMED = 20
SETTINGS = "corehours.toml"


class Typed(NamedTuple):
    """Names of one kind that were typed, and those that they should be among."""

    what: str
    places: dict[str, str]  # by name
    known: Collection[str]
    is_directory: bool = False  # it lists each name once, so a known one that it has is not what another meant


def doubted_names(health: Health) -> Iterator[Finding]:
    """The findings about sheets and settings that hold up every close, until they are corrected or acknowledged."""
    told = set(acknowledged_in(health.site.archive))
    for finding in (*_unseen_values(health), *_mistyped(health), *_emptied(health)):
        if finding.problem_id not in told:
            told.add(finding.problem_id)
            cure = f"if that is meant: corehours acknowledge {finding.problem_id} --reason TEXT"
            yield finding._replace(text=f"{finding.text} ({cure})")


def groups_with_hours(health: Health) -> set[str]:
    """The groups that have hours, or storage."""
    query = "select group_name from group_hours union select group_name from storage"
    return {row["group_name"] for row in health.fetch(query, GROUP_HOURS, STORAGE)}


def card_entries(health: Health) -> Iterator[tuple[str, str, Entry]]:
    for cluster in health.config.clusters:
        for kind, entries in health.site.rate_card.entries(cluster).items():
            yield from ((cluster, kind, entry) for entry in {each.named: each for each in entries}.values())


def _unseen_values(health: Health) -> Iterator[Finding]:
    """A finding for each rate card entry for a queue, an account or the like that no billed usage has."""
    entries = [(cluster, kind, entry) for cluster, kind, entry in card_entries(health) if entry.named]
    values_seen = health.fetch(sql.text("health/billed_values"), SPLITS, PRICED) if entries else []
    seen: dict[tuple[str, str], Collection[str]] = {
        (row["cluster"], row["dimension"]): set(row["seen"] or ()) for row in values_seen
    }
    for cluster in health.file_systems.keys() - health.coverage.keys():
        seen |= {(cluster, each.name): health.site.respelled.names.of(each.name, cluster).names for each in DIMENSIONS}
    hints = count()
    for cluster, kind, entry in entries:
        for name, value in sorted(entry.named):
            if (cluster, name) in seen and value not in seen[cluster, name]:
                hint = nearest(value, seen[cluster, name]) if next(hints) < MOST_HINTS else ""
                text = f"{cluster} has `{kind}` for the {name} {value!r}, which has no hours{hint}"
                yield Finding(text, cluster=cluster, problem_id=fingerprint(cluster, name, value)[:10])


def _mistyped(health: Health) -> Iterator[Finding]:
    for what, places, known, is_directory in (each for each in _typed(health) if each.places):
        meant = {*known} - places.keys() if is_directory else known
        for typed, name in sorted(near_misses(places.keys() - {*known}, meant).items()):
            text = f"{places[typed]}: the {what} {typed!r} matches nothing; did you mean {name!r}?"
            yield Finding(text, problem_id=fingerprint(what, typed, name)[:10])


def _typed(health: Health) -> Iterator[Typed]:
    site, billing = health.site, BillingInputs(health.site)
    names, users, allocations = site.respelled.names, site.respelled.membership_rows, billing.allocations
    yield Typed("user", {row.cells["user_name"]: row.place for row in users}, names.of("user_name").names, True)
    before_aliases = {*names.of("group_name").names, *(row.cells["group_name"] for row in users)}
    aliased = {site.respelled.before_aliases.of(each): SETTINGS for each in site.config.aliases}
    yield Typed("alias", aliased, before_aliases, is_directory=True)
    clusters = {row.cells["cluster"]: row.place for row in users} | {each.cluster: each.place for each in allocations}
    yield Typed("cluster", {name: place for name, place in clusters.items() if name}, names.of("cluster").names)
    for field, of_allocation in (("account", "top_account"), ("gpu_type", "gpu_type")):
        places = {value: each.place for each in allocations if (value := getattr(each, of_allocation))}
        yield Typed(field, places, names.of(field).names)
    for cluster, settings in site.respelled.config.clusters.items():
        for field in NAMED_IN_SETTINGS:
            places = {value: SETTINGS for rule in settings.internal if (value := getattr(rule, field))}
            yield Typed(f"internal {field}", places, names.of(field, cluster).names)
    yield from _typed_groups(health, billing)


def _typed_groups(health: Health, billing: BillingInputs) -> Iterator[Typed]:
    site = health.site
    rows = read_sheet(site.root / "groups.csv", ["group_name"])
    listed = {site.group_of(row): row.place for row in rows}
    named = {each.group_name: each.place for each in billing.shares}
    named |= {each.group_name: each.place for each in billing.credits}
    named |= {each.group_name: each.place for each in billing.extras}
    named |= {each.holder: each.place for each in billing.allocations if each.groups == [each.holder]}
    cells: dict[str, dict[str, str]] = defaultdict(dict)  # that rates and allocations name, by column
    for _, _, entry in card_entries(health):
        for column, value in entry.groups.items():
            (named if heading(column) in OWN_NAME else cells[heading(column)])[value] = SETTINGS
    for each in (each for each in billing.allocations if each.members is not None):
        column, _, value = each.holder.partition("=")
        cells[column][value] = each.place
    given = {row.cells["group_name"]: row.place for row in site.respelled.membership_rows}
    given = {
        site.respelled.group(typed): place
        for typed, place in (given | dict.fromkeys(site.config.aliases, SETTINGS)).items()
    }
    new = {group: given[group] for group in given.keys() - listed.keys() - site.respelled.names.of("group_name").names}
    if listed or named or new:
        with_hours = groups_with_hours(health)
        yield Typed("group", new, with_hours - new.keys())
        yield Typed("group", listed, with_hours, is_directory=True)
        yield Typed("group", {group: place for group, place in named.items() if group not in listed}, with_hours)
    for column, wanted in cells.items():
        filled = {folded(row.cells[column]): row.place for row in rows if row.text(column)}
        yield Typed(column, {folded(value): place for value, place in wanted.items()}, filled.keys())
        yield Typed(column, filled, filled.keys() & set(map(folded, wanted)))


def _emptied(health: Health) -> Iterator[Finding]:
    for name, saved_at in emptied_sheets(health.site).items():
        had = f"it had some on {local_time(saved_at, health.site.zone):%Y-%m-%d}"
        text = f"{name} has no rows, though {had}, so hours and bills are now worked out without them"
        yield Finding(text, problem_id=fingerprint(name, saved_at)[:10])


def made_up_groups(health: Health, month: str) -> Iterator[Finding]:
    """Groups that users named themselves, and that would pay nothing, or each get what every group is given."""
    query = "from grouped_kinds where month = $month and group_name = 'unassigned' and $name in [project, account]"
    if rows := health.fetch(query, GROUPED_KINDS, month=month, name=INTERNAL):
        users = _quoted({row["user_name"] for row in rows} - {None})
        yield Finding(f"{users} typed the group {INTERNAL!r}, which only the setting `internal` gives")
    chosen = [f"{each.name} {field}" for each in registry.formats(registry.OF_USAGE) for field in each.chosen_by_users]
    with health.store.opened(CHARGES, COVERED_USE, GROUPED_KINDS) as database:
        found = database.execute(sql.text("health/made_up_groups"), {"month": month, "chosen": chosen}).fetchall()
    if groups := {group for (group,) in found} - health.site.groups.timelines.keys():
        fact = f"users chose the group names {_quoted(groups)}, and each gets an allocation for `*`"
        yield Finding(f"{fact}; list true groups in groups.csv, and place the others with users.csv or [aliases]")


def _quoted(names: Collection[str]) -> str:
    return shortened([repr(name) for name in sorted(names)], MOST_NAMED)
