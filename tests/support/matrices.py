"""Matrices of seeds, kills or kinds of damage, of which `make test` runs only the first few."""

import pytest


def matrix(cases, quick=1):
    """The cases for `parametrize`, with all but the first `quick` marked as long. A tuple is one case's arguments."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=() if place < quick else pytest.mark.long)
        for place, case in enumerate(cases)
    ]
