"""Where tasks run: threads or processes of this machine, or a Dask cluster that shares its file system."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from corehours.errors import Failure, UsageError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Told what is being done, how much is done, and of how much.
Progress = Callable[[str, float, float], None]

CONNECT_SECONDS = 5


def no_progress(work: str, done: float, total: float) -> None:
    """For runs that nobody watches."""


@dataclass(frozen=True)
class Limits:
    """Of each worker."""

    memory_bytes: int
    spill_folder: Path


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    progress: Progress = no_progress

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results in order. Unlike `Executor.map`, it takes only a few tasks ahead, so memory stays level."""
        running: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                running.append(self.executor.submit(function, task))
                if len(running) > 2 * self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    @contextmanager
    def as_processes(self) -> Iterator["Workers"]:
        """For long work in many short steps, where threads would queue for the interpreter's lock."""
        if not isinstance(self.executor, ThreadPoolExecutor) or self.count == 1:
            yield self
            return
        with ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _start_process) as executor:
            try:
                yield Workers(executor, self.count, self.progress)
            except BrokenExecutor:
                raise Failure("a worker process was killed; if memory is short, lower `workers` in [compute]") from None


def _start_process() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    start_arrow_without_pandas()


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_arrow_without_pandas() -> None:
    """For corehours's own processes. Arrow tries once to import pandas, only to ask whether a list is a Series."""
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)


@contextmanager
def local_workers(count: int, progress: Progress = no_progress) -> Iterator[Workers]:
    # Threads start at once, and NumPy, Arrow, zstd and DuckDB all release the interpreter's lock.
    with ThreadPoolExecutor(count) as executor:
        yield Workers(executor, count, progress)


@contextmanager
def dask_workers(address: str, progress: Progress = no_progress) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError("a Dask scheduler needs the dask extra: install corehours with [dask]") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Failure(f"the Dask scheduler at {address} cannot be reached: {error}") from None
    with client:
        try:
            yield Workers(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1), progress)
        except (KilledWorker, CancelledError) as error:
            raise Failure(f"the Dask cluster at {address} could not finish the work: {error!r}") from None
