"""What Dagster loads: the definitions of the site that COREHOURS_DATA names, else of ./data."""

from assets.site.directory import Site
from orchestration.build import build_definitions

defs = build_definitions(Site.open())
