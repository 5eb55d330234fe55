"""The wording of release 1.1, which its acknowledgements depend on. Never edit `wording_of_1_1.json`."""

import json
from pathlib import Path

from corehours.engine.inputs import Months, given
from corehours.site.directory import SiteDirectory
from corehours.tables import TEXT


@given(code=TEXT, former_wording=TEXT)
def former_wordings(site: SiteDirectory, months: Months) -> list[tuple[str, str]]:
    return list(json.loads(Path(__file__).with_name("wording_of_1_1.json").read_bytes()).items())
