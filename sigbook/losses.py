"""Cross-entropy, the negative log-likelihood of observed classes, and its derivatives.

With logits z, probabilities S = softmax(z) and a one-hot label Y, one example's loss is

    loss = -sum_k Y_k log S_k,        with gradient        ∂loss/∂z = S - Y.

With two classes one logit is enough, and k successes in n trials cost

    loss = k softplus(-z) + (n - k) softplus(z),        ∂loss/∂z = n σ(z) - k.

Every function takes logits, not probabilities. A probability that has rounded to 0 or to 1 has lost
the very digits that its logarithm needs, and no clipping brings them back. An outcome that was not
observed costs nothing even if the model calls it impossible: 0 × inf counts as 0.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .activations import Floats, as_floats, log_softmax, sigmoid
from .errors import InputError

Reduction = Literal["mean", "sum", "none"]


@np.errstate(over="ignore", under="ignore")
def cross_entropy(logits: ArrayLike, labels: ArrayLike, *, reduction: Reduction = "mean") -> Floats:
    """The mean of -log(the probability that softmax gives to the true class).

    `logits` is one row or a batch of rows, with the classes on the last axis. `labels` gives each
    row's class as a number from 0, or has the shape of `logits` and holds one-hot or probability rows.
    `reduction="sum"` gives the total, and `reduction="none"` the loss of each row.

    >>> print(cross_entropy([1, 2, 3], 2).round(4))
    0.4076
    >>> cross_entropy([[1, 2, 3], [0, 0, 0]], [[0, 0, 1], [0.5, 0.5, 0]], reduction="none").round(4)
    array([0.4076, 1.0986])
    """
    logs, targets = _log_probabilities_and_targets(logits, labels)
    losses = 0 - _weighted(targets, logs).sum(-1)  # 0 - x, so that a perfect score is 0.0 and not -0.0
    losses = losses / _divisor(logs, reduction)
    return losses if reduction == "none" else losses.sum()


@np.errstate(under="ignore")
def cross_entropy_gradient(logits: ArrayLike, labels: ArrayLike, *, reduction: Reduction = "mean") -> Floats:
    """The gradient of `cross_entropy` with respect to the logits, in their shape.

    It is (S - Y)/m for the mean of m rows, and S - Y for the other two reductions.

    >>> cross_entropy_gradient([1, 2, 3], 2).round(2)
    array([ 0.09,  0.24, -0.33])
    """
    logs, targets = _log_probabilities_and_targets(logits, labels)
    gradient = np.exp(logs) - targets
    # Where S and Y are both close to 1, subtract their distances from 1 instead.
    likely = targets > 0.5
    gradient[likely] = np.expm1(logs[likely]) + (1 - targets[likely])
    gradient /= _divisor(logs, reduction)
    return gradient


@np.errstate(over="ignore", under="ignore")
def binary_cross_entropy(logits: ArrayLike, successes: ArrayLike, trials: ArrayLike = 1) -> Floats:
    """The loss of each observation: k successes in n trials, each with probability σ(z).

    It is the binomial negative log-likelihood without the constant log C(n, k). The arguments
    broadcast, and the counts need not be whole: a weight multiplies both.

    >>> binary_cross_entropy([0, 2], successes=[1, 3], trials=[1, 4]).round(4)
    array([0.6931, 2.5077])
    """
    z, successes, failures = _logits_and_counts(logits, successes, trials)
    surprises = failures * (z > 0) + successes * (z < 0)
    distance = np.abs(z)
    return _weighted(surprises, distance) + (successes + failures) * np.log1p(np.exp(-distance))


@np.errstate(under="ignore")
def binary_cross_entropy_derivatives(
    logits: ArrayLike, successes: ArrayLike, trials: ArrayLike = 1
) -> tuple[Floats, Floats]:
    """The first and second derivatives of `binary_cross_entropy` in z: n p - k and n p (1 - p).

    >>> binary_cross_entropy_derivatives([0], successes=3, trials=4)
    (array([-1.]), array([1.]))
    """
    z, successes, failures = _logits_and_counts(logits, successes, trials)
    p, q = sigmoid(z), sigmoid(-z)
    return failures * p - successes * q, (successes + failures) * p * q


def _weighted(weights: Floats, values: Floats) -> Floats:
    """weights × values, in which 0 × inf is 0."""
    infinite = np.isinf(values)
    if infinite.any():
        values = np.where(infinite & (weights == 0), 0, values)
    return weights * values


def _divisor(logs: Floats, reduction: Reduction) -> int:
    if reduction not in get_args(Reduction):
        raise InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
    if reduction != "mean":
        return 1
    if logs.size == 0:
        raise InputError("There are no rows of logits, so there is no mean loss.")
    return logs.size // logs.shape[-1]


def _log_probabilities_and_targets(logits: ArrayLike, labels: ArrayLike) -> tuple[Floats, Floats]:
    """log S and Y, with the shape and precision of the logits."""
    logs, labels = log_softmax(logits), as_floats(labels, "The labels")
    if logs.ndim == 0:
        raise InputError("The logits must be a row with one number for each class, not a single number.")
    if labels.shape == logs.shape[:-1]:
        return logs, _one_hot(labels, logs.shape[-1]).astype(logs.dtype)
    if labels.shape != logs.shape:
        raise InputError(
            f"Logits of shape {logs.shape} need class numbers of shape {logs.shape[:-1]} or "
            f"probability rows of shape {logs.shape}, but the labels have shape {labels.shape}."
        )
    valid = (labels >= 0).all(-1) & (np.abs(labels.sum(-1) - 1) < 1e-5)
    if not valid.all():
        row = ", ".join(map(str, np.argwhere(np.atleast_1d(~valid))[0]))
        raise InputError(
            "Labels with the shape of the logits must be probabilities that add up to 1, "
            f"but row {row} is {labels[~valid][0]}."
        )
    return logs, labels.astype(logs.dtype, copy=False)


def _one_hot(labels: Floats, classes: int) -> NDArray[np.bool_]:
    valid = (labels >= 0) & (labels < classes) & (labels == np.floor(labels))
    if not valid.all():
        raise InputError(
            f"With {classes} classes a label must be a whole number from 0 to {classes - 1}, "
            f"not {labels[~valid][0]:g}."
        )
    return labels[..., np.newaxis] == np.arange(classes)


def _logits_and_counts(
    logits: ArrayLike, successes: ArrayLike, trials: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """The logits, the successes and the failures, in the precision of the logits."""
    z, k, n = as_floats(logits, "The logits"), as_floats(successes, "successes"), as_floats(trials, "trials")
    try:
        np.broadcast_shapes(z.shape, k.shape, n.shape)
    except ValueError:
        raise InputError(
            f"The shapes of the logits {z.shape}, successes {k.shape} and trials {n.shape} do not match."
        ) from None
    if not ((k >= 0) & (k <= n) & (n < np.inf)).all():
        raise InputError("successes must lie between 0 and trials, and both must be finite.")
    return z, k.astype(z.dtype, copy=False), (n - k).astype(z.dtype, copy=False)
