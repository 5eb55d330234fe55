"""The hosts of each job, from lists that may name a host many times."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corehours.formats import values
from corehours.formats.tokens import Indices, as_lists, from_numpy


def distinct_hosts(names: pa.Array, entries: Indices, counts: Indices) -> tuple[Indices, pa.Array]:
    """How many hosts each job has, and their names with commas between, in the order of first mention.

    `entries` are places in `names`, and each job has the next `count` of them.
    """
    encoded = names.fill_null("").dictionary_encode()
    hosts, jobs = encoded.indices.to_numpy()[entries], np.repeat(np.arange(len(counts)), counts)
    pairs = jobs * len(encoded.dictionary) + hosts
    changes = np.flatnonzero(np.diff(pairs, prepend=-1))  # repeats are mostly adjacent, which spares the sort
    firsts = changes[np.sort(np.unique(pairs[changes], return_index=True)[1])]
    found = np.bincount(jobs[firsts], minlength=len(counts))
    joined = pc.binary_join(as_lists(encoded.dictionary.take(from_numpy(hosts[firsts])), found), ",")
    return found, values.unless(joined, "")
