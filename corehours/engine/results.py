"""A model's rows on their way from DuckDB to its files: a part at a time, each of one month."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from corehours.engine import parquet
from corehours.engine.database import Connection
from corehours.engine.models import ByKind
from corehours.tables import Table

CHUNK_ROWS = 8192  # as they come from DuckDB; larger ones are copied again and again as they grow
PART_ROWS = 2 * parquet.ROW_GROUP
DICTIONARY = pa.dictionary(pa.int32(), pa.string())


class Result:
    def __init__(self, database: Connection, table: Table, view: str) -> None:
        self.database, self.view, self.schema = database, view, table.schema

    def parts(self, only_month: str | None) -> Iterator[tuple[str, pa.Table]]:
        """Each part has a fixed cost, so the month with the most rows goes first, and stray rows wait for more."""
        waiting: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for chunk in self.database.sql(f"from {self.view}").to_arrow_reader(CHUNK_ROWS):
            for month, rows in [(only_month, chunk)] if only_month else self._by_month(chunk):
                waiting[month].append(rows)
                counts[month] += len(rows)
            if counts.total() >= PART_ROWS:
                [(month, _)] = counts.most_common(1)
                del counts[month]
                yield month, self._part(waiting.pop(month))
        for month, chunks in waiting.items():
            yield month, self._part(chunks)

    def _by_month(self, chunk: pa.RecordBatch) -> Iterator[tuple[str, pa.RecordBatch]]:
        """Most chunks are all of one month, and need no copying."""
        months = self._months_of(chunk)
        found = months.unique().to_pylist()
        for month in found:
            yield month, chunk if len(found) == 1 else chunk.filter(pc.equal(months, month))

    def _part(self, chunks: list[pa.RecordBatch]) -> pa.Table:
        return parquet.conformed(self._completed(pa.Table.from_batches(chunks)), self.schema)

    def _months_of(self, chunk: pa.RecordBatch) -> pa.Array:
        return chunk["month"]

    def _completed(self, rows: pa.Table) -> pa.Table:
        return rows


class ResultByKind(Result):
    """Its kinds' texts reach the file as Arrow dictionaries."""

    def __init__(self, database: Connection, table: Table, views: ByKind) -> None:
        super().__init__(database, table, views.rows)
        kinds = database.sql(f"from {views.kinds} order by {views.number}").to_arrow_table()
        self.kinds, self.number = kinds.drop_columns(views.number).combine_chunks(), views.number
        self.months = kinds["month"].combine_chunks().dictionary_encode()
        self.texts = [each.name for each in self.kinds.schema if each.type == pa.string()]
        self.schema = pa.schema(
            [each.with_type(DICTIONARY) if each.name in self.texts else each for each in self.schema]
        )

    def _months_of(self, chunk: pa.RecordBatch) -> pa.Array:
        return self.months.take(pc.subtract(chunk[self.number], 1))

    def _completed(self, rows: pa.Table) -> pa.Table:
        """A dictionary holds only what these rows use, so that a file does not depend on what was built with it."""
        numbers = rows[self.number].combine_chunks().dictionary_encode()
        used = self.kinds.take(pc.subtract(numbers.dictionary, 1))
        for name, column in zip(used.schema.names, used.columns, strict=True):
            values = column.dictionary_encode() if name in self.texts else column
            rows = rows.append_column(name, values.take(numbers.indices))
        return rows.drop_columns(self.number)
