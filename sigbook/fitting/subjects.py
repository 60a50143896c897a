"""Errors that count subjects, such as animals or wells, and not their readings.

Each reading pulls on the estimates in proportion to its residual. The pulls of one subject's readings may
hang together in any way, so we add them up first. Only the subjects' totals are taken to be independent,
and their scatter gives the covariance. This is the cluster sandwich, with the correction for few clusters
and the degrees of freedom of Bell and McCaffrey. For subjects that were all read at the same x it comes
to fitting each one and taking Student's t interval for their mean.

The work is done in coordinates in which JᵀWJ is the identity. In the shapes of arrays, m counts the
readings, S the subjects, P the parameters and Q the quantities asked about.
"""

from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from .residuals import DEPENDENT

ALL = 1 - 1e-3  # a subject with this share of the information on something is its only witness
UNWITNESSED = 0.1  # an error that leaves out more than this share of a variance is withheld


def whitening(jacobian: Array) -> Array:
    """A matrix (P, R) whose transpose turns the rows of `jacobian` (P, m) into R orthonormal ones.

    R is less than P if some parameters have no effect, or only that of others.
    """
    lengths = np.linalg.norm(jacobian, axis=1)[:, None]
    lengths[lengths == 0] = np.inf
    squares, axes = np.linalg.eigh((jacobian / lengths) @ (jacobian / lengths).T)
    independent = squares > DEPENDENT
    return axes[:, independent] / np.sqrt(squares[independent]) / lengths


@dataclass(frozen=True)
class Subjects:
    root: Array  # (P, R): takes those coordinates to the parameters
    pulls: Array  # (S, R): each subject's total, enlarged by as much as fitting has shrunk it
    shares: Array  # (S, R, R): each subject's part of JᵀWJ
    enlargements: Array  # (S, R, R)
    unwitnessed: Array  # (R, R): projects on the directions that rest on a single subject

    @classmethod
    def gather(cls, jacobian: Array, residuals: Array, owners: np.ndarray) -> "Subjects":
        """`jacobian` (P, m) and `residuals` (m,) have been multiplied by the roots of the weights."""
        root = whitening(jacobian)
        basis = root.T @ jacobian

        rows = np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum()[:-1])
        shares = np.array([basis[:, own] @ basis[:, own].T for own in rows])
        pulls = np.array([basis[:, own] @ residuals[own] for own in rows])

        # The curve follows a subject by its share h, which leaves 1 − h of the variance in its residuals.
        share, axes = np.linalg.eigh(shares)
        enlargements = (axes * np.where(share < ALL, 1 / np.sqrt(1 - share), 0)[:, None]) @ axes.mT
        unwitnessed = ((axes * (share >= ALL)[:, None]) @ axes.mT).sum(0)
        return cls(root, np.einsum("sij,sj->si", enlargements, pulls), shares, enlargements, unwitnessed)

    @property
    def size(self) -> int:
        return len(self.root)

    def covariance(self) -> Array:
        """Of the parameters: (P, P)."""
        return self.root @ self.pulls.T @ self.pulls @ self.root.T

    def df(self, gradient: Array) -> Array:
        """The degrees of freedom (Q,) of quantities with these gradients (P, Q).

        They are NaN for a quantity that rests on one subject, which cannot give its own error.
        """
        directions = self.root.T @ gradient
        enlarged = self.enlargements @ directions  # (S, R, Q)
        shared = self.shares @ enlarged
        # Were the readings independent, the subjects' pulls would have the covariance diag(own) − MMᵀ,
        # with a row of `shared` in M for each. Satterthwaite's formula needs its trace, and its square's.
        own, lost = (enlarged * shared).sum(1), (shared**2).sum(1)
        overlaps = np.array([((each.T @ each) ** 2).sum() for each in shared.transpose(2, 0, 1)])
        df = (own - lost).sum(0) ** 2 / ((own**2 - 2 * own * lost).sum(0) + overlaps)
        alone = (directions * (self.unwitnessed @ directions)).sum(0) / (directions**2).sum(0)
        return np.where(alone > UNWITNESSED, np.nan, df)
