"""What Dagster loads: the definitions of the site that COREHOURS_DATA names, else of ./data."""

from assets.errors import Failure
from assets.site.directory import SiteDirectory
from orchestration.build import build_definitions, definitions_of_fault

try:
    defs = build_definitions(SiteDirectory.open())
except Failure as fault:
    defs = definitions_of_fault(fault)
