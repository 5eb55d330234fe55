"""Small cases that share one build, each as a cluster of its own. A query costs as much for one case as for fifty.

A module declares its cases as it is imported, and the first question about any of them builds them all. The view that
a case gets of a table has only its own rows.
"""

from dataclasses import dataclass, field

from corehours.archive import segments


@dataclass(frozen=True)
class Case:
    shared: object = field(repr=False)  # its `database` has the tables, as `offer_by_cluster` makes them
    name: str
    files: dict = field(repr=False)
    settings: str  # the lines under `[clusters.NAME]`
    segment_bytes: int = segments.SEGMENT_BYTES

    def rows(self, sql):
        database = self.shared.database(sql)
        database.execute("set variable cluster = ?", [self.name])
        return database.execute(sql).fetchall()

    def value(self, sql):
        ((value,),) = self.rows(sql)
        return value

    def problems(self):
        return self.rows("select severity, source_line, message from problems order by source_file, source_line")

    def messages(self):
        return [message for _, _, message in self.problems()]


def configuration(zone, cases, more=""):
    return "\n".join([f'timezone = "{zone}"', more, *(f"[clusters.{each.name}]\n{each.settings}" for each in cases)])


def offer_by_cluster(database, name, source):
    """A view of the rows of the cluster that is asking."""
    database.execute(f"create temp view {name} as from {source} where cluster = getvariable('cluster')")
