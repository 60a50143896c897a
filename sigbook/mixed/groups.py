"""Who owns which readings.

Readings are sorted by individual and kept in one flat array, with no padding, so the work is
proportional to their number however unequal the individuals' shares are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..inputs import group_labels
from ..kernels import Array


@dataclass(frozen=True)
class Groups:
    """The first individual owns the first `sizes[0]` readings, the second the next `sizes[1]`, and so on.

    >>> groups = Groups(np.array([2, 1]))
    >>> groups.total(np.array([1.0, 2, 4])).tolist(), groups.repeat(np.array([7.0, 8])).tolist()
    ([3.0, 4.0], [7.0, 7.0, 8.0])
    """

    sizes: np.ndarray

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where each individual's readings begin."""
        return self.sizes.cumsum() - self.sizes

    def total(self, values: np.ndarray) -> Array:
        """From one value for each reading, along the last axis, to their sum for each individual."""
        return np.add.reduceat(values, self.firsts, axis=-1)

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """From one value for each individual to a copy for each of its readings."""
        return values.repeat(self.sizes, axis=-1)

    def take(self, which: np.ndarray) -> tuple["Groups", np.ndarray]:
        """These individuals, and the positions of their readings."""
        chosen = Groups(self.sizes[which])
        return chosen, chosen.repeat(self.firsts[which] - chosen.firsts) + np.arange(chosen.sizes.sum())


def sort_rows(labels: pd.Series) -> tuple[Groups, pd.Index, np.ndarray]:
    """The groups, their names in order of first appearance, and the order that sorts the rows into them.

    >>> groups, names, order = sort_rows(pd.Series(["b", "a", "b"]))
    >>> groups.sizes.tolist(), names.tolist(), order.tolist()
    ([2, 1], ['b', 'a'], [0, 2, 1])
    """
    codes, names = pd.factorize(labels)
    if len(names) < 2:
        raise InputError(
            f"A spread between individuals needs at least two, and the complete rows have {len(names)}."
        )
    return Groups(np.bincount(codes)), names.rename(labels.name), codes.argsort(kind="stable")


def find_labels(known: pd.Index, group: Any, length: int) -> np.ndarray:
    """The position of one label, or of a label for each of `length` rows.

    >>> find_labels(pd.Index(["b", "a"]), ["a", "a", "b"], 3).tolist()
    [1, 1, 0]
    """
    wanted = pd.Series([group]) if pd.api.types.is_hashable(group) else group_labels(group, length)
    positions = known.get_indexer(wanted)
    if (positions < 0).any():
        raise InputError(
            f"The fit saw no group {wanted[positions < 0].tolist()[0]!r}. For a new one, leave out group."
        )
    return positions
