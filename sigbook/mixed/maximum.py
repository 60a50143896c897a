"""The population of greatest likelihood, once it is settled which parameters vary."""

from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from .laplace import Population
from .optimum import NEGLIGIBLE, Optimum, find_optimum
from .start import Start, Variation

RESTARTS = 4  # how often the search resumes because some individual was found to have a better mode


@dataclass(frozen=True)
class Maximum:
    """The best population, in the coordinates of `start.panel.space`."""

    variation: Variation
    start: Start
    population: Population
    optimum: Optimum
    mean: Array  # μ
    factor: Array  # Λ, with a row for each coordinate and a column for each that varies
    nu: float

    @property
    def root(self) -> Array:
        """R such that RRᵀ is the covariance of the estimate of `mean`."""
        return self.optimum.root[: len(self.mean)]

    @property
    def points(self) -> Array:
        """The most probable coordinates of each individual, one to a row."""
        return self.population.modes(self.population.pack(self.mean, self.factor, self.nu)).points


def maximise(start: Start, variation: Variation) -> Maximum:
    """Maximise the likelihood over the typical curve, the spreads and the noise."""
    # Λ is triangular if the random parameters may be correlated, and diagonal if not.
    panel, varies = start.panel, np.isin(start.names, variation.random)
    diagonal = np.eye(len(varies), dtype=bool)[:, varies]
    below = np.tri(len(varies), dtype=bool)[:, varies] & varies[:, None]
    population = Population(panel, below if variation.correlated else diagonal)

    # Descend, and do so again if that left an individual in a false mode.
    first = population.pack(panel.space.start(), start.spread[:, None] * diagonal, start.nu)
    found = find_optimum(population, first)
    for _ in range(RESTARTS):
        if not (varies.any() and population.find_better_modes(found.point)):
            break
        found = find_optimum(population, found.point)
    mean, factor, nu = population.unpack(found.point.copy())

    def no_worse(mean: Array, factor: Array) -> bool:
        """Is this population as likely as the one found?"""
        return population(population.pack(mean, factor, nu))[0] < found.cost + NEGLIGIBLE

    # The search only approaches an edge. Step on to it, if that costs nothing.
    for index in np.flatnonzero(panel.space.squared):
        if no_worse(mean * (np.arange(len(mean)) != index), factor):
            mean[index] = 0
    for index in np.flatnonzero(varies):
        if no_worse(mean, factor * (np.arange(len(mean)) != index)[:, None]):
            factor[index] = 0
    return Maximum(variation, start, population, found, mean, factor, nu)
