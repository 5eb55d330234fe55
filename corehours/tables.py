"""How a table is declared. Schemas, the UI's column lists, key checks and the data dictionary all come from this."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, get_args, get_type_hints

if TYPE_CHECKING:
    import pyarrow as pa

TEXT = "VARCHAR"
INTEGER = "BIGINT"
NUMBER = "DOUBLE"
FLAG = "BOOLEAN"
INSTANT = "TIMESTAMPTZ"
MONEY = "DECIMAL(18,2)"
HUGE_INTEGER = "DECIMAL(38,0)"
DATE = "DATE"
TEXTS = "VARCHAR[]"
INTEGERS = "BIGINT[]"
NUMBER_PAIRS = "DOUBLE[][]"
TEXT_MAP = "MAP(VARCHAR, VARCHAR)"

Instant = Annotated[float, INSTANT]  # in epoch seconds


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str

    def meaning(self, description: str) -> "Column":
        return replace(self, description=description)

    @cached_property
    def arrow_type(self) -> "pa.DataType":
        # Imported late: commands that only read reports never need Arrow, and start faster without it.
        import pyarrow as pa

        return {
            TEXT: pa.string(),
            INTEGER: pa.int64(),
            NUMBER: pa.float64(),
            FLAG: pa.bool_(),
            INSTANT: pa.timestamp("us", "UTC"),
            MONEY: pa.decimal128(18, 2),
            HUGE_INTEGER: pa.decimal128(38, 0),
            DATE: pa.date32(),
            TEXTS: pa.list_(pa.string()),
            INTEGERS: pa.list_(pa.int64()),
            NUMBER_PAIRS: pa.list_(pa.list_(pa.float64())),
            TEXT_MAP: pa.map_(pa.string(), pa.string()),
        }[self.type]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    folder: str  # the site's folder that holds the table's own
    row: str  # what one row stands for
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    is_monthly: bool = False  # it has a file, and in Dagster a partition, for each month
    is_frozen: bool = False  # `close` keeps a copy of the month
    adds_up_where: str | None = None  # the core-hours of these rows must equal the ledger's

    @property
    def is_cache(self) -> bool:
        return self.folder.startswith("cache")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}

    def plain(self) -> "Table":
        """The table's declaration alone, without the SQL and inputs that a model adds."""
        return Table(**{each.name: getattr(self, each.name) for each in fields(Table)})

    @cached_property
    def schema(self) -> "pa.Schema":
        import pyarrow as pa

        return pa.schema([(column.name, column.arrow_type) for column in self.columns])


def types_of(row: type) -> dict[str, str]:
    """The columns of a `NamedTuple`, with their types. One that its annotation does not tell is `Annotated`."""
    plain = {str: TEXT, int: INTEGER, float: NUMBER, bool: FLAG}
    types = {}
    for name, hint in get_type_hints(row, include_extras=True).items():
        hint = get_args(hint)[0] if type(None) in get_args(hint) else hint
        types[name] = plain.get(hint) or get_args(hint)[-1]
    return types


def texts(**meanings: str) -> list[Column]:
    return [Column(name, TEXT, meaning) for name, meaning in meanings.items()]


def integers(**meanings: str) -> list[Column]:
    return [Column(name, INTEGER, meaning) for name, meaning in meanings.items()]


def numbers(**meanings: str) -> list[Column]:
    return [Column(name, NUMBER, meaning) for name, meaning in meanings.items()]


def instants(**meanings: str) -> list[Column]:
    return [Column(name, INSTANT, meaning) for name, meaning in meanings.items()]


def flags(**meanings: str) -> list[Column]:
    return [Column(name, FLAG, meaning) for name, meaning in meanings.items()]


MONTH = Column("month", TEXT, "Calendar month in the site's zone, as `2024-03`.")
CLUSTER = Column("cluster", TEXT, "The cluster's name: its folder under `raw/`, or its table in the configuration.")
SOURCE = (
    Column("source_id", TEXT, "Names the file's content for good, through renaming, compression and growth."),
    Column("source_file", TEXT, "Where the record was first read."),
    Column("source_line", INTEGER, "The line on which the record begins, from 1."),
    Column("source_segment", INTEGER, "The archive's segment that holds the record. Segments are numbered as read."),
)
