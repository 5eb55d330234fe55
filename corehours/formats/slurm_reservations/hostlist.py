"""Slurm's compressed lists of nodes, such as `c[01-10,12],rack[1-2]n[1-4]`."""

import re
from itertools import product
from math import prod

MOST_NODES = 200_000

NAME = r"(?:[^\[\],\s]|\[\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*\])+"


def expand(hostlist: str) -> list[str] | None:
    """The names of the nodes in a list; None if it is damaged, or too long to be credible."""
    if not re.fullmatch(f"{NAME}(?:,{NAME})*", hostlist):
        return None
    nodes: list[str] = []
    for name in re.findall(NAME, hostlist):
        parts = re.split(r"[\[\]]", name)
        brackets = [[_range(each) for each in part.split(",")] for part in parts[1::2]]
        sizes = [[len(numbers) for numbers, _ in bracket] for bracket in brackets]
        if not all(map(all, sizes)) or len(nodes) + prod(map(sum, sizes)) > MOST_NODES:
            return None
        choices = [[part] for part in parts]
        choices[1::2] = [[f"{n:0{width}}" for numbers, width in bracket for n in numbers] for bracket in brackets]
        nodes += map("".join, product(*choices))
    return list(dict.fromkeys(nodes))


def _range(text: str) -> tuple[range, int]:
    """The numbers, and the width that they are padded to."""
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1), len(first)
