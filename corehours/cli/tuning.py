"""Tunes the command's own process for bulk work. A program that imports corehours is left as it is."""

import ctypes
import gc
import os
import sys

MEBIBYTE = 2**20
GLIBC_SETTINGS = (
    (-1, "MALLOC_TRIM_THRESHOLD_", 256 * MEBIBYTE),
    (-2, "MALLOC_TOP_PAD_", 64 * MEBIBYTE),
    (-3, "MALLOC_MMAP_THRESHOLD_", 32 * MEBIBYTE),
)


def tune() -> None:
    sys.setswitchinterval(0.0005)  # workers need the interpreter only for moments, and should not wait long for it
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start threads that spin, and that nothing uses
    gc.set_threshold(1_000_000, 100)  # Dagster makes many objects, and little garbage
    # Every segment needs the same large buffers. Handing them back to the system each time costs a sixth of a run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that DuckDB can use what parsing has freed
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting, variable, value in GLIBC_SETTINGS:
            mallopt(setting, value)
            os.environ.setdefault(variable, str(value))  # for worker processes
