"""Loads a site into a team's own Dagster deployment, as a code location."""

import os
from pathlib import Path

import dagster as dg

from corehours.orchestration.build import build_definitions
from corehours.site.directory import SiteDirectory


def definitions(site: str | os.PathLike[str], key_prefix: str | None = None) -> dg.Definitions:
    """With a prefix such as `physics` or `hpc/physics`, the asset `usage` has the key `physics/usage`."""
    return build_definitions(SiteDirectory.open(Path(site)), key_prefix.split("/") if key_prefix else ())
