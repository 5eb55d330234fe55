"""A site's Dagster definitions, for a team's own deployment."""

import os
from pathlib import Path

import dagster as dg

from corehours.orchestration.build import build_definitions
from corehours.site.directory import SiteDirectory


def definitions(site: str | os.PathLike[str], key_prefix: str | None = None) -> dg.Definitions:
    """The assets, checks, jobs, schedules and sensor of the site in a directory, ready for `Definitions.merge`.

    With the prefix `physics`, the asset `usage` has the key `physics/usage`, and the job `refresh` is
    `refresh_physics`. A prefix may have several parts, as `hpc/physics` has.
    """
    return build_definitions(SiteDirectory.open(Path(site)), key_prefix.split("/") if key_prefix else ())
