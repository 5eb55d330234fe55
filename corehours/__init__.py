"""Reads a site from Python: `corehours.open(path)`. For Dagster, see `corehours.dagster`."""

from typing import TYPE_CHECKING

from corehours.errors import Failure, UsageError

if TYPE_CHECKING:
    from corehours.api import Site, open

__all__ = ["Failure", "Site", "UsageError", "open"]


def __getattr__(name: str) -> object:
    """Imports `api` on first use, since every command imports this package and few need pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from corehours import api

    return getattr(api, name)
