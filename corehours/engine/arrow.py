"""Starts Arrow without pandas, in a process that is corehours's own."""

import sys


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_without_pandas() -> None:
    """For its first array, Arrow imports pandas, only to ask whether a list is a Series. It tries just once."""
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)
