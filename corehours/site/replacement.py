"""Replaces many of a site's files, all or none. One rename commits; whoever next takes the lock finishes the rest."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from corehours.engine.files import sync

DRAFT, COMMITTED = ".replacing", ".replaced"
PLAN = "plan.json"


def files_in(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def commit(root: Path, folders: Sequence[str]) -> None:
    """Makes these folders like those in the draft. There, a link stands for a file that stays."""
    draft = root / DRAFT
    kept = [path for name in folders for path in files_in(draft / name)]
    (draft / PLAN).write_text(json.dumps([folders, [str(path.relative_to(draft)) for path in kept]]))
    for path in {
        draft,
        draft / PLAN,
        *(each.parent for each in kept),
        *(each for each in kept if not each.is_symlink()),
    }:
        sync(path)
    draft.replace(root / COMMITTED)
    sync(root)
    finish(root)


def is_under_way(root: Path) -> bool:
    return (root / COMMITTED).exists()


def finish(root: Path) -> None:
    """Completes a replacement that was committed, and drops a draft that was not. Each step can be repeated."""
    shutil.rmtree(root / DRAFT, ignore_errors=True)
    if not is_under_way(root):
        return
    folders, names = json.loads((root / COMMITTED / PLAN).read_bytes())
    for path in {path for name in folders for path in files_in(root / name)} - {root / name for name in names}:
        path.unlink()
    for name in names:
        if (new := root / COMMITTED / name).exists() and not new.is_symlink():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).unlink(missing_ok=True)
            shutil.move(new, root / name)  # the folder may be a link to another disk
    for folder in {(root / name).parent for name in names}:
        sync(folder)
    (root / COMMITTED).replace(root / DRAFT)
    shutil.rmtree(root / DRAFT)
