"""Check the input of a regression once, and reduce every form of it to rows of (features, class, weight).

A weight counts repeats of its row. So k successes in n trials are two rows with the same features: a
success of weight k and a failure of weight n − k.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from ..errors import InputError
from ..inputs import check_amounts, check_counts, numbers
from .columns import Columns, select


@dataclass(frozen=True)
class Observations:
    """Complete rows of positive weight. `labels` index `classes`, and `rows` index the input.

    The log-likelihood is `log_orderings` − cost, where the first term sums log C(n, k). The deviance is
    2 (cost − `saturated_cost`), where the last is the cost of giving each row of the input its own k/n.
    """

    X: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    classes: np.ndarray
    columns: Columns
    dropped: int
    log_orderings: float = 0.0
    saturated_cost: float = 0.0


def read(
    X: Any, y: Any, *, data: Any = None, trials: Any = None, weights: Any = None, reference: Hashable = None
) -> Observations:
    """Validate the arguments of a regression. With `data`, they may be names of its columns.

    >>> seen = read([1, 2, None], [0, 3, 1], trials=4)
    >>> seen.rows.tolist(), seen.labels.tolist(), seen.weights.tolist(), seen.dropped
    ([0, 1, 1], [0, 0, 1], [4.0, 1.0, 3.0], 1)
    """
    X = _features(X, data)
    columns = Columns.of(X)
    matrix = columns.matrix(X)
    size = len(matrix)
    outcome = _column(y, "y", data, size)
    repeats = _amounts(weights, "weights", data, size)
    totals = _amounts(trials, "trials", data, size)
    missing = _missing(matrix, columns) | outcome.isna().to_numpy() | np.isnan(repeats) | np.isnan(totals)
    used = ~missing & (repeats > 0)
    if trials is not None:
        check_counts(numbers(outcome[used], "y"), totals[used], np.flatnonzero(used))
        used &= totals > 0
    rows = np.flatnonzero(used)
    if not len(rows):
        raise InputError("There is no complete row of positive weight to fit.")
    if len(rows) < size:
        columns = Columns.of(X, rows)
        matrix, outcome, repeats, totals = (
            columns.matrix(X, rows),
            outcome.iloc[rows],
            repeats[rows],
            totals[rows],
        )
    dropped = int(np.count_nonzero(missing))
    if trials is None:
        labels, classes = _classes(outcome, reference)
        return Observations(matrix, labels, repeats.copy(), rows, classes, columns, dropped)

    successes = numbers(outcome, "y")
    counts = np.column_stack([totals - successes, successes])
    if not counts.any(axis=0).all():
        raise InputError("Every trial has the same outcome, and a regression needs at least two classes.")
    orderings = float(repeats @ (gammaln(totals + 1) - gammaln(counts + 1).sum(axis=1)))
    saturated = float(-repeats @ xlogy(counts, counts / totals[:, None]).sum(axis=1))
    row, labels = np.nonzero(counts)
    repeats = repeats[row] * counts[row, labels]
    return Observations(
        matrix[row], labels, repeats, rows[row], np.arange(2), columns, dropped, orderings, saturated
    )


def _features(X: Any, data: Any) -> Any:
    if data is not None and isinstance(X, str | list | tuple | pd.Index):
        return select(pd.DataFrame(data), [X] if isinstance(X, str) else list(X))
    if isinstance(X, str):
        raise InputError(f"X is the name {X!r}, so give its table as data=.")
    return X


def _column(values: Any, name: str, data: Any, size: int) -> pd.Series:
    if isinstance(values, str):
        if data is None:
            raise InputError(f"{name} is the name {values!r}, so give its table as data=.")
        values = select(pd.DataFrame(data), [values])
    if getattr(values, "ndim", 1) != 1:
        if values.shape[1:] != (1,):
            raise InputError(f"{name} must be one column, but its shape is {values.shape}.")
        values = pd.DataFrame(values).iloc[:, 0]
    column = pd.Series(values, copy=False)
    if len(column) != size:
        raise InputError(f"X has {size} rows but {name} has length {len(column)}.")
    return column


def _amounts(values: Any, name: str, data: Any, size: int) -> np.ndarray:
    """Weights or numbers of trials: one for each row, or one for all."""
    if values is None or (np.isscalar(values) and not isinstance(values, str)):
        amounts = numbers([1 if values is None else values], name)
    else:
        amounts = numbers(_column(values, name, data, size), name)
    return np.broadcast_to(check_amounts(amounts, name), size)


def _missing(matrix: np.ndarray, columns: Columns) -> np.ndarray:
    if np.isfinite(matrix).all():
        return np.zeros(len(matrix), bool)
    if len(infinite := np.argwhere(np.isinf(matrix))):
        row, column = infinite[0]
        raise InputError(f"Column {columns.names[column]!r} is infinite in row {row}.")
    return np.isnan(matrix).any(axis=1)


def _classes(outcome: pd.Series, reference: Hashable) -> tuple[np.ndarray, np.ndarray]:
    """Number the classes in sorted order, or a category's own, but with `reference` first."""
    try:
        found = pd.Index(outcome.unique(), tupleize_cols=False)
    except TypeError:
        raise InputError("y must hold one label for each row, not a list.") from None
    if found.dtype.kind == "f" and np.isinf(found).any():
        raise InputError("y holds an infinite value.")
    try:
        found = found.sort_values()
    except TypeError:  # Labels of mixed types have no order of their own.
        found = found.sort_values(key=lambda labels: labels.map(repr))
    if len(found) < 2:
        raise InputError(
            f"Every label is {found.tolist()[0]!r}, and a regression needs at least two classes."
        )
    if found.dtype.kind == "f" and len(found) > max(2, len(outcome) / 2) and (found % 1).any():
        raise InputError("y looks like a measurement or a proportion. Give classes, or counts with trials=.")
    if reference is not None:
        if reference not in found:
            raise InputError(f"The reference {reference!r} is not among the classes {found.tolist()}.")
        found = found[np.argsort(np.arange(len(found)) != found.get_loc(reference), kind="stable")]
    return found.get_indexer(outcome), np.asarray(found)
