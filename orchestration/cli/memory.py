"""Tunes the command's own process for bulk work. A program that imports corehours is left as it is."""

import ctypes
import gc
import os

MEBIBYTE = 2**20
GLIBC_SETTINGS = {-1: 256 * MEBIBYTE, -2: 64 * MEBIBYTE, -3: 32 * MEBIBYTE}  # trim threshold, top pad, mmap threshold


def tune() -> None:
    gc.set_threshold(100_000)  # importing Dagster makes many objects, and next to no garbage
    # Every segment needs the same large buffers. Handing them back to the system each time costs a sixth of a run.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")  # Arrow's allocator, in milliseconds
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting, value in GLIBC_SETTINGS.items():
            mallopt(setting, value)
