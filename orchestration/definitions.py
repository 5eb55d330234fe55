"""What Dagster loads: the definitions of the site that COREHOURS_DATA names, else of ./data."""

from corehours.errors import Failure
from corehours.orchestration.build import build_definitions, definitions_of_fault
from corehours.site.directory import SiteDirectory

try:
    defs = build_definitions(SiteDirectory.open())
except Failure as fault:
    defs = definitions_of_fault(fault)
