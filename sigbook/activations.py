"""The logistic function, softmax and their relatives, computed without losing digits.

Typed in as they are defined, these functions fail in three ways.

* Overflow. exp(z) is infinite beyond z = 709.8 (88.7 in float32). So we exponentiate -|z|, or
  z - max(z), which is never positive. Softmax does not change when every logit is shifted alike.
* Absorption. 1 + t is just 1 when t is tiny, and then log(1 + t) is 0 where it should be t.
  So we keep the 1 apart from the rest and call log1p.
* Cancellation. 1 - p has no digits left when p is close to 1. So we never form it from a
  computed p, but from the logits.

Results are right to a few units in the last place (ulps). In the softmax family z - max(z) is itself
rounded, which multiplies that by up to one plus the spread of the logits. float32 stays float32,
integers become float64, NaN gives NaN, and nothing warns.
"""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, NDArray

from .errors import InputError
from .inputs import numbers

Floats = NDArray[np.floating]
FEW_CLASSES = 32  # affects only speed


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Make an array of real numbers in at least single precision, or say why `name` is not one.

    >>> as_floats([1, 2], "z")
    array([1., 2.])
    """
    is_floats = getattr(getattr(values, "dtype", None), "kind", "") == "f"
    array = np.asarray(values) if is_floats else numbers(values, name)
    return array.astype(np.promote_types(array.dtype, np.float32), copy=False)


@np.errstate(over="ignore", under="ignore")
def sigmoid(z: ArrayLike) -> Floats:
    """The logistic function σ(z) = 1/(1 + exp(-z)), which turns log-odds into a probability.

    >>> sigmoid([-2, 0, 2]).round(4)
    array([0.1192, 0.5   , 0.8808])
    >>> print(f"{sigmoid(-710):.3e}")
    4.476e-309
    """
    z = as_floats(z, "z")
    p = np.negative(z, out=np.empty_like(z))
    np.exp(p, out=p)
    p += 1
    np.divide(1, p, out=p)
    # Far to the left exp(-z) overflows, and there σ(z) equals exp(z) to the last digit.
    np.exp(z, out=p, where=z < np.log(np.finfo(z.dtype).tiny))
    return p[()]


@np.errstate(under="ignore")
def sigmoid_derivative(z: ArrayLike) -> Floats:
    """The slope σ'(z) = σ(z)σ(-z), as exact in the right tail as in the left.

    >>> print(sigmoid_derivative(0), f"{sigmoid_derivative(40):.3e}")
    0.25 4.248e-18
    """
    odds = np.exp(-np.abs(as_floats(z, "z")))
    return odds / (1 + odds) ** 2


@np.errstate(divide="ignore", under="ignore")
def logit(p: ArrayLike) -> Floats:
    """The log-odds log(p/(1 - p)), which undoes `sigmoid`.

    >>> logit([0, 0.5, 0.9, 1]).round(4)
    array([  -inf, 0.    , 2.1972,    inf])
    """
    p = _probabilities(p)
    # Near one half the odds are close to 1 and their rounding swamps the logarithm, but 2p - 1 is exact.
    return np.where(np.abs(p - 0.5) < 0.25, 2 * np.arctanh(2 * p - 1), np.log(p / (1 - p)))[()]


@np.errstate(divide="ignore", over="ignore", under="ignore")
def logit_derivative(p: ArrayLike) -> Floats:
    """The slope of `logit`, 1/(p(1 - p)).

    >>> logit_derivative([0, 0.5])
    array([inf,  4.])
    """
    p = _probabilities(p)
    return 1 / np.abs(p * (1 - p))  # abs, so that p = -0.0 gives +inf


@np.errstate(under="ignore")
def softplus(z: ArrayLike) -> Floats:
    """The smooth ramp log(1 + exp(z)).

    >>> softplus([-1000, 0, 1000]).round(4).tolist()
    [0.0, 0.6931, 1000.0]
    """
    z = as_floats(z, "z")
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def softplus_derivative(z: ArrayLike) -> Floats:
    """The slope of `softplus`, which is the logistic function.

    >>> print(softplus_derivative(0))
    0.5
    """
    return sigmoid(z)


@np.errstate(under="ignore")
def softmax(z: ArrayLike, axis: int = -1) -> Floats:
    """Turn the logits along `axis` into probabilities, exp(z)/sum(exp(z)).

    A logit of -inf rules its class out. A logit of +inf takes all the probability, and several
    share it equally. One NaN makes its whole row NaN.

    >>> softmax([1, 2, 3]).round(2)
    array([0.09, 0.24, 0.67])
    >>> softmax([1, 1, np.inf])
    array([0., 0., 1.])
    """
    z = as_floats(z, "The logits")
    shares = _below_largest(z, axis)
    np.exp(shares, out=shares)
    shares /= _total(shares, axis)
    return shares.reshape(z.shape)[()]


@np.errstate(under="ignore")
def log_softmax(z: ArrayLike, axis: int = -1) -> Floats:
    """The logarithm of `softmax`, right even where the probability rounds to 0 or to 1.

    >>> print(*(f"{value:.6g}" for value in log_softmax([40, 0, -1000])))
    -4.24835e-18 -40 -1040
    """
    z = as_floats(z, "The logits")
    shifted = _below_largest(z, axis)
    terms = np.exp(shifted)
    # The largest logit adds exactly 1 to the sum. Leave it out, and let log1p put it back.
    largest = shifted == 0
    if terms.shape[axis] < FEW_CLASSES:
        terms -= largest
    else:  # the same, but quicker when the 1s are rare
        np.copyto(terms, 0, where=largest)
    rest = _total(terms, axis)
    if np.count_nonzero(largest) > np.count_nonzero(rest >= 0):  # a tie: only one 1 is to be left out
        rest += largest.sum(axis, keepdims=True, dtype=np.min_scalar_type(largest.shape[axis])) - 1
    shifted -= np.log1p(rest, out=rest)
    return shifted.reshape(z.shape)[()]


@np.errstate(under="ignore")
def softmax_jacobian(z: ArrayLike, axis: int = -1) -> Floats:
    """The matrix of ∂S_i/∂z_j = S_i(δ_ij - S_j). The last two axes of the result are i and j.

    >>> softmax_jacobian([0, 0])
    array([[ 0.25, -0.25],
           [-0.25,  0.25]])
    """
    shares = np.moveaxis(np.atleast_1d(softmax(z, axis)), axis, -1)
    return shares[..., np.newaxis] * log_softmax_jacobian(z, axis)


@np.errstate(under="ignore")
def log_softmax_jacobian(z: ArrayLike, axis: int = -1) -> Floats:
    """The matrix of ∂(log S_i)/∂z_j = δ_ij - S_j. The last two axes of the result are i and j.

    >>> log_softmax_jacobian([0, np.log(3)])
    array([[ 0.75, -0.75],
           [-0.25,  0.25]])
    """
    logs = np.atleast_1d(log_softmax(z, axis))
    logs = np.moveaxis(logs, axis, -1)[..., np.newaxis, :]
    return -np.where(np.eye(logs.shape[-1], dtype=bool), np.expm1(logs), np.exp(logs))


def _probabilities(p: ArrayLike) -> Floats:
    p = as_floats(p, "p")
    outside = (p < 0) | (p > 1)
    if outside.any():
        raise InputError(f"p must be a probability, from 0 to 1, but it holds {p[outside][0]}.")
    return p


@np.errstate(over="ignore", invalid="ignore")
def _below_largest(z: Floats, axis: int) -> Floats:
    """A new array of z - max(z) along the axis, in which every largest logit is 0, even an infinite one."""
    z = np.atleast_1d(z)
    if not isinstance(axis, int | np.integer):
        raise InputError(f"axis must be one whole number, the axis of the classes, not {axis!r}.")
    if z.shape[normalize_axis_index(axis, z.ndim)] == 0:
        raise InputError(f"Softmax needs at least one class, but axis {axis} of the logits is empty.")
    # NumPy is slow along many short rows, so store a batch with few classes one class after another.
    few_classes = z.shape[axis] < FEW_CLASSES and z.strides[axis] == z.itemsize
    shifted = z.swapaxes(axis, 0).copy().swapaxes(0, axis) if few_classes else z
    largest = shifted.max(axis, keepdims=True)
    shifted = np.subtract(shifted, largest, out=shifted if few_classes else None)
    if np.isinf(largest).any():
        ruled_out = np.argwhere(np.isneginf(largest.squeeze(axis)))
        if len(ruled_out):
            row = f" in row {', '.join(map(str, ruled_out[0]))}" if z.ndim > 1 else " in the row"
            raise InputError(f"Every logit{row} is -inf, so no class is possible.")
        shifted[z == largest] = 0
    return shifted


def _total(terms: Floats, axis: int) -> Floats:
    """Sum along an axis as a tree, so that rounding does not pile up with the number of terms.

    NumPy does so itself only along the axis that is contiguous in memory.
    """
    if terms.strides[axis] == terms.itemsize:
        return terms.sum(axis, keepdims=True)
    terms = terms.swapaxes(axis, 0)
    branches = 16
    while len(terms) > branches:
        groups, spare = divmod(len(terms), branches)
        sums = terms[spare:].reshape(branches, groups, *terms.shape[1:]).sum(0)
        sums[0] += terms[:spare].sum(0)
        terms = sums
    return terms.sum(0, keepdims=True).swapaxes(0, axis)
