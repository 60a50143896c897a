"""Logistic and softmax regression: what users call, and the results that they get."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, xlogy

from ..activations import sigmoid, sigmoid_derivative, softmax
from ..covariance import covariance_table
from ..errors import InputError
from ..inputs import check_level
from ..report import Report, Reported, number
from .maximum_likelihood import estimate
from .observations import Observations, read


class Regression(Reported):
    """What the two models share.

    `status` is "ok", "separated", "collinear" or "not converged". `names` label the coefficients,
    `classes` lists the labels, `n` sums the weights, and `dropped` counts the rows with a missing value.

    >>> model = logistic_regression([1, 2, 3, 4, None], ["no", "yes", "no", "yes", "no"])
    >>> model.status, model.classes.tolist(), model.n, model.dropped
    ('ok', ['no', 'yes'], 4.0, 1)
    """

    _title: str

    def __init__(self, observations: Observations, l2: float) -> None:
        self._estimate = estimate(observations, l2)
        self._columns = observations.columns
        self._log_orderings, self._saturated_cost = observations.log_orderings, observations.saturated_cost
        self.status = self._estimate.status
        self.names = observations.columns.names
        self.classes = observations.classes
        self.n = float(observations.weights.sum())
        self.dropped = observations.dropped
        self.l2 = float(l2)

    @cached_property
    def cost(self) -> float:
        """The total cross-entropy of the data, without the penalty."""
        return self._estimate.likelihood.cost(self._estimate.p)

    @property
    def loglik(self) -> float:
        """The log-likelihood. For k successes of n it includes the binomial coefficients."""
        return self._log_orderings - self.cost

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood that is lost against a model that fits every row exactly."""
        return max(0.0, 2 * (self.cost - self._saturated_cost))

    @property
    def null_deviance(self) -> float:
        """The deviance of a model with intercepts alone."""
        counts = np.bincount(self._estimate.likelihood.labels, self._estimate.likelihood.weights)
        return max(0.0, 2 * (float(-xlogy(counts, counts / self.n).sum()) - self._saturated_cost))

    @property
    def aic(self) -> float:
        """Akaike's criterion, lower for a better model. It is NaN with a penalty."""
        return np.nan if self.l2 else 2 * (self._estimate.likelihood.size - self.loglik)

    @property
    def collinear(self) -> list[str]:
        """The terms whose coefficients are undetermined because the columns depend on one another."""
        return [term for term, lost in zip(self._terms, self._estimate.basis.collinear, strict=True) if lost]

    @property
    def _terms(self) -> list[str]:
        return ["intercept", *self.names]

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label for each row of X, or None for a row with a missing value."""
        return most_probable(self.classes, self._estimate.logits(self._columns.finite_matrix(X)))

    def _report(self, subject: str, table: list[list[str]]) -> Report:
        verdict = {"separated": "the classes are separated", "collinear": "some columns are collinear"}
        headline = f"{self._title} {subject}: {verdict.get(self.status, self.status)}"
        summary = f"{self.n:.12g} observations. Deviance {round(self.deviance, 3):.12g}"
        notes = [f"{summary}, against {round(self.null_deviance, 3):.12g} with no features."]
        if separation := self._estimate.separation:
            unbounded = (
                ~np.isfinite(self._estimate.coefficients).all(axis=0) & ~self._estimate.basis.collinear
            )
            terms = _listed(
                [term for term, lost in zip(self._terms, unbounded, strict=True) if lost] or self.collinear
            )
            notes.append(
                f"The separation is {'complete' if separation.complete else 'partial'}, so there is no "
                f"finite best fit. Unbounded: {terms}. A penalty, such as l2=1, gives finite estimates."
            )
        if len(self.collinear) == 1:
            notes.append(f"The column {self.collinear[0]} never varies. Leave it out.")
        elif self.collinear:
            notes.append(
                f"Collinear: {_listed(self.collinear)}. The data cannot tell their effects apart. "
                "Leave out each column that is constant or follows from the others."
            )
        if self.status == "not converged":
            notes.append("The classes are within rounding of being separated. Try a penalty, such as l2=1.")
        if self.l2:
            notes.append(f"The penalty l2={self.l2:g} shrinks the estimates and their standard errors.")
        if self.dropped:
            notes.append(f"Rows left out for a missing value: {self.dropped}.")
        return Report(headline, table, notes)


def most_probable(classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The class with the highest score in each column, or None where the scores are missing."""
    labels, missing = classes[scores.argmax(axis=0)], np.isnan(scores).any(axis=0)
    return np.where(missing, np.array(None), labels) if missing.any() else labels


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


class LogisticRegression(Regression):
    """A model of the probability of `classes[1]`: σ(intercept + coef · x).

    >>> model = logistic_regression([0, 1], [1, 3], trials=4)
    >>> model.odds_ratios.round(6).tolist(), model.predict_proba([0, 0.5]).round(6).tolist()
    ([9.0], [0.25, 0.5])
    """

    _title = "Logistic regression"

    @property
    def coef(self) -> np.ndarray:
        """The change in the log-odds for a unit of each of `names`."""
        return self._estimate.coefficients[1, 1:]

    @property
    def intercept(self) -> float:
        """The log-odds where every feature is zero."""
        return float(self._estimate.coefficients[1, 0])

    @property
    def stderr(self) -> np.ndarray:
        """The standard errors of `coef`."""
        return self._estimate.stderr[1, 1:]

    @property
    def intercept_stderr(self) -> float:
        """The standard error of `intercept`."""
        return float(self._estimate.stderr[1, 0])

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances of the intercept and the coefficients."""
        root = self._estimate.coefficient_root[len(self._terms) :]
        return covariance_table(root @ root.T, self._estimate.stderr[1], self._terms)

    @property
    def odds_ratios(self) -> np.ndarray:
        """The factor by which a unit of each feature multiplies the odds."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    def marginal_effects(self, X: Any = None) -> np.ndarray:
        """The slope βp(1 − p) of the probability in each feature, averaged over the data or the rows of X."""
        fitted = self._estimate.likelihood
        logits = (
            fitted.logits(self._estimate.p, slice(None))
            if X is None
            else self._estimate.logits(self._columns.finite_matrix(X))
        )
        slope = np.average(sigmoid_derivative(logits[1]), weights=fitted.weights if X is None else None)
        return np.where(np.isfinite(self.coef), self.coef, np.nan) * slope

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of `classes[1]` for each row of X, or NaN for a row with a missing value."""
        return sigmoid(self._estimate.logits(self._columns.finite_matrix(X))[1])

    def band(self, X: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """A confidence interval for each probability, from the standard error of its logit.

        Both ends are NaN unless `status` is "ok".
        """
        check_level(level)
        design = self._estimate.basis.design(self._columns.finite_matrix(X))
        spread = (
            np.linalg.norm(design.T @ self._estimate.covariance_root, axis=1)
            if self.status == "ok"
            else np.nan
        )
        logits, reach = self._estimate.p @ design, ndtri((1 + level) / 2) * spread
        return sigmoid(logits - reach), sigmoid(logits + reach)

    def report(self) -> Report:
        """The verdict, the coefficients and what they mean."""
        table = [
            ["term", "estimate", "std. error", "odds ratio", "marginal effect"],
            ["intercept", number(self.intercept), number(self.intercept_stderr), "", ""],
        ]
        columns = self.names, self.coef, self.stderr, self.odds_ratios, self.marginal_effects()
        table += [[number(value) for value in row] for row in zip(*columns, strict=True)]
        return self._report(f"of {self.classes[1]} against {self.classes[0]}", table)


class SoftmaxRegression(Regression):
    """A model of the probabilities of `classes`: softmax(intercept + coef @ x).

    With no penalty, or two classes, the first class is the reference and its row is zero. Otherwise the
    rows sum to zero.

    >>> model = softmax_regression([0, 0, 0, 1, 1, 1], list("abcabc"), weights=[2, 1, 1, 1, 1, 2])
    >>> np.exp(model.coef).round(6).tolist()
    [[1.0], [2.0], [4.0]]
    """

    _title = "Softmax regression"

    @property
    def coef(self) -> np.ndarray:
        """A row for each of `classes`, and a column for each of `names`."""
        return self._estimate.coefficients[:, 1:]

    @property
    def intercept(self) -> np.ndarray:
        """The logit of each class where every feature is zero."""
        return self._estimate.coefficients[:, 0]

    @property
    def stderr(self) -> np.ndarray:
        """The standard errors of `coef`."""
        return self._estimate.stderr[:, 1:]

    @property
    def intercept_stderr(self) -> np.ndarray:
        """The standard errors of `intercept`."""
        return self._estimate.stderr[:, 0]

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariances of the intercepts and the coefficients, labelled by class and term."""
        root = self._estimate.coefficient_root
        labels = pd.MultiIndex.from_product([self.classes, self._terms], names=["class", "term"])
        return covariance_table(root @ root.T, self._estimate.stderr.ravel(), labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each row of X and a column for each class. A missing value gives a row of NaN."""
        return softmax(self._estimate.logits(self._columns.finite_matrix(X)), axis=0).T

    def report(self) -> Report:
        """The verdict and, unless there are more than 60, the coefficients."""
        shown = np.flatnonzero(self._estimate.contrast.any(axis=1))
        subject = f"of {len(self.classes)} classes"
        if shown[0]:
            subject += f", each against {self.classes[0]}"
        if len(shown) * len(self._terms) > 60:
            return self._report(f"{subject}, on {len(self.names)} features", [])
        values, errors = self._estimate.coefficients, self._estimate.stderr
        table = [["class", "term", "estimate", "std. error"]]
        for k in shown:
            rows = zip(self._terms, values[k], errors[k], strict=True)
            table += [[str(self.classes[k]), *map(number, row)] for row in rows]
        return self._report(subject, table)


def logistic_regression(
    X: Any,
    y: Any,
    *,
    data: Any = None,
    trials: Any = None,
    weights: Any = None,
    l2: float = 0.0,
    reference: Hashable = None,
) -> LogisticRegression:
    """Fit the probability of a yes-or-no outcome by maximum likelihood.

    X is a column, an array or a table of features. y holds two labels of any type, of which the later in
    sorted order is the success, unless `reference` names the failure. With `trials`, y counts successes.
    `weights` count repeats of a row. With `data`, each of these may be given by column name. `l2` adds
    l2/2 times the sum of the squared coefficients, without the intercept, to the total cross-entropy.

    >>> logistic_regression(range(1, 11), [0, 0, 0, 1, 0, 1, 0, 1, 1, 1]).coef.round(6).tolist()
    [0.676706]
    >>> logistic_regression([1, 2, 3, 4], [0, 0, 1, 1]).status
    'separated'
    """
    observations = read(X, y, data=data, trials=trials, weights=weights, reference=reference)
    if len(observations.classes) > 2:
        raise InputError(
            f"y has {len(observations.classes)} different labels, and logistic regression needs two. "
            "Give trials= if y counts successes, or use softmax_regression."
        )
    return LogisticRegression(observations, l2)


def softmax_regression(
    X: Any, y: Any, *, data: Any = None, weights: Any = None, l2: float = 0.0, reference: Hashable = None
) -> SoftmaxRegression:
    """Fit the probabilities of two or more classes. The arguments are those of `logistic_regression`.

    >>> softmax_regression([1, 2, 3, 4, 5, 6], list("aabbcc"), l2=0.1).predict([0, 3.5, 9]).tolist()
    ['a', 'b', 'c']
    """
    return SoftmaxRegression(read(X, y, data=data, weights=weights, reference=reference), l2)
