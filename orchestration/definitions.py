"""What `corehours ui` and `dagster dev` load: the definitions of the site that COREHOURS_DATA names, else of ./data."""

import dagster as dg

from corehours.orchestration.build import build_definitions
from corehours.site.directory import SiteDirectory

# A site is built by one step at a time, so a process for each would only cost time.
defs = dg.Definitions.merge(build_definitions(SiteDirectory.open()), dg.Definitions(executor=dg.in_process_executor))
