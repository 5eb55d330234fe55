"""What corehours is measured against: `python -m benchmarks.baselines NAME FILE`."""

import csv
import sys
import tempfile
import time
from collections import Counter


def csv_loop(path: str) -> None:
    """Slots times seconds by project and month, straight from lsb.acct. It stores nothing."""
    seconds: Counter[tuple[str, tuple[int, ...]]] = Counter()
    with open(path, newline="", encoding="latin-1") as file:  # noqa: PTH123
        for row in csv.reader(file, delimiter=" "):
            if row[0] == "JOB_FINISH" and (started := int(row[10])):
                count = 23 + int(row[22])
                after = count + 1 + int(row[count])
                slots = sum(int(host.partition("*")[0]) if "*" in host else 1 for host in row[count + 1 : after])
                ended = int(row[2])
                seconds[row[after + 24], time.gmtime(ended)[:2]] += slots * (ended - started)
    print(seconds.total() / 3600)


def duckdb_copy(path: str) -> None:
    import duckdb

    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={"autoinstall_known_extensions": False}) as database,
    ):
        source = "from read_csv($path, delim = ':', header = false, quote = '')"
        database.execute(
            f"copy ({source}) to $copy (compression zstd)", {"path": path, "copy": f"{folder}/copy.parquet"}
        )


if __name__ == "__main__":
    {"csv_loop": csv_loop, "duckdb_copy": duckdb_copy}[sys.argv[1]](sys.argv[2])
