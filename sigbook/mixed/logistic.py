"""`mixed_logistic_regression`: logistic regression with a random intercept for each group."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import inputs
from ..activations import Floats, sigmoid
from ..covariance import covariance_table
from ..errors import InputError
from ..regression.classifiers import most_probable
from ..regression.maximum_likelihood import estimate
from ..regression.observations import Observations, read
from ..report import Report, Reported, number
from . import display
from .groups import find_labels, sort_rows
from .intercepts import Intercepts, estimate_intercepts


class MixedLogisticRegression(Reported):
    """A model of the probability of `classes[1]`: σ(intercept + coef · x + the group's effect).

    `spread` is the standard deviation of the groups' effects, and `effects` gives the most probable for each.

    >>> model = mixed_logistic_regression([0, 1] * 3, [1, 3, 4, 7, 8, 9], list("aabbcc"), trials=10)
    >>> model.effects[["a", "c"]].round(1).tolist(), round(float(model.predict_proba([0], "c")[0]), 2)
    ([-1.4, 1.3], 0.73)
    """

    def __init__(self, observations: Observations, owners: pd.Series, points: int) -> None:
        groups, names, order = sort_rows(owners)
        trials = observations.weights[order]
        if groups.total(trials).max() < 2:
            raise InputError("Every group has one trial, so their spread cannot be told from chance.")
        pooled = estimate(observations)
        design, successes = pooled.likelihood.design[:, order], observations.labels[order] * trials
        found = estimate_intercepts(Intercepts(groups, design, successes, trials, points), pooled)
        self._found, self._basis, self._columns = found, pooled.basis, observations.columns
        self.status, self.names, self.classes = found.status, observations.columns.names, observations.classes
        self.intercept, self.coef = float(found.coefficients[0]), found.coefficients[1:]
        self.intercept_stderr, self.stderr = float(found.stderr[0]), found.stderr[1:]
        self.spread, self.odds_ratios = found.spread, np.exp(self.coef)
        self.effects = pd.Series(found.effects if np.isfinite(found.spread) else np.nan, names, name="effect")
        self.n, self.dropped, self.points = float(trials.sum()), observations.dropped, points
        self.loglik = observations.log_orderings - found.cost
        self.aic = 2 * (len(found.p) + 1 - self.loglik)

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances of the intercept and the coefficients."""
        root = self._found.root
        return covariance_table(root @ root.T, self._found.stderr, ["intercept", *self.names])

    def predict(self, X: Any, group: Any = None) -> np.ndarray:
        """The more probable label for each row of X, or None for a row with a missing value."""
        chance = np.asarray(self.predict_proba(X, group))
        return most_probable(self.classes, np.array([1 - chance, chance]))

    def predict_proba(self, X: Any, group: Any = None) -> Floats:
        """The probability for each row of X: in a typical group, in one group, or in a group for each row."""
        matrix = self._columns.finite_matrix(X)
        effects = (
            0 if group is None else self._found.effects[find_labels(self.effects.index, group, len(matrix))]
        )
        return sigmoid(self._found.p @ self._basis.design(matrix) + effects)

    def report(self) -> Report:
        """The verdict, the coefficients, and how much the groups differ."""
        table = [
            ["term", "estimate", "std. error", "odds ratio"],
            ["intercept", number(self.intercept), number(self.intercept_stderr, 2), ""],
        ]
        rows = zip(self.names, self.coef, self.stderr, self.odds_ratios, strict=True)
        table += [
            [name, number(value), number(error, 2), number(ratio, 3)] for name, value, error, ratio in rows
        ]
        notes = [
            f"{self.n:.12g} observations in {len(self.effects)} groups. "
            f"Spread of the groups' intercepts: {number(self.spread, 3)}.",
            *display.notes(self.status, self.loglik, self.aic, self.dropped),
        ]
        headline = f"Mixed logistic regression of {self.classes[1]} against {self.classes[0]}: {self.status}"
        return Report(headline, table, notes)


@np.errstate(all="ignore")
def mixed_logistic_regression(
    X: Any,
    y: Any,
    groups: Any,
    *,
    data: Any = None,
    trials: Any = None,
    reference: Hashable = None,
    points: int = 25,
) -> MixedLogisticRegression:
    """Logistic regression with a normally distributed intercept for each group, by maximum likelihood.

    `points` is the number of quadrature nodes, and 1 gives Laplace's approximation. `groups` is as in
    `fit_mixed`, and the other arguments are those of `logistic_regression`.

    >>> import sigbook as sb
    >>> herds = sb.load("cbpp_herds").astype({"period": "category"})
    >>> model = mixed_logistic_regression("period", "new_cases", "herd", trials="herd_size", data=herds)
    >>> model.coef.round(3).tolist(), round(model.spread, 3)
    ([-0.991, -1.128, -1.579], 0.648)
    """
    if not (isinstance(points, Integral) and 1 <= points <= 200):
        raise InputError(f"points must be a whole number from 1 to 200, not {points!r}.")
    owners = inputs.group_labels(inputs.column(groups, data), len(inputs.column(y, data)))
    present = np.where(owners.isna(), np.nan, 1) if owners.hasnans else None  # a missing weight drops its row
    observations = read(X, y, data=data, trials=trials, weights=present, reference=reference)
    if len(observations.classes) > 2:
        raise InputError(
            f"y has {len(observations.classes)} different labels, and logistic regression needs two. "
            "Give trials= if y counts successes."
        )
    return MixedLogisticRegression(observations, owners.iloc[observations.rows], points)
