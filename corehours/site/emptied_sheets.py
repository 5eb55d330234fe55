"""Notices a sheet that had rows and has none, as after a save that failed."""

import json
from contextlib import suppress
from pathlib import Path

from corehours.engine.files import writing
from corehours.site.directory import CONFIGURATION, SiteDirectory
from corehours.site.sheets import read_sheet

SHEETS = [name for name in CONFIGURATION if name.endswith(".csv")]


def note_sheets(site: SiteDirectory) -> None:
    """Notes when each sheet that has rows was saved. The caller holds the site's lock."""
    before = _last_with_rows(site)
    now = before | {name: (site.root / name).stat().st_mtime for name in SHEETS if _has_rows(site, name)}
    if now != before:
        with writing(notes_path(site)) as draft:
            draft.write_text(json.dumps(now))


def emptied_sheets(site: SiteDirectory) -> dict[str, float]:
    """Each sheet that has lost all its rows, with when it was last saved with some."""
    return {name: at for name, at in _last_with_rows(site).items() if not _has_rows(site, name)}


def _has_rows(site: SiteDirectory, name: str) -> bool:
    return bool(read_sheet(site.root / name, ["group_name"]))


def _last_with_rows(site: SiteDirectory) -> dict[str, float]:
    with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
        return {name: float(at) for name, at in json.loads(notes_path(site).read_bytes()).items() if name in SHEETS}
    return {}


def notes_path(site: SiteDirectory) -> Path:
    return site.root / "status" / "sheets.json"
