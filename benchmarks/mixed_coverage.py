"""How often the 95% intervals of a default `fit_mixed` hold the truth, on simulated populations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import sigbook as sb

TRUTH = {"upper": 100.0, "rate": 0.6, "center": 10.0}


@dataclass(frozen=True)
class Study:
    """Logistic curves from zero, each read at `readings` even steps from x = 0 to `last`."""

    individuals: int
    spreads: tuple[float, float, float]  # of upper, rate and center
    correlation: float = 0.0  # between any two of them
    last: float = 20.0
    readings: int = 11
    noise: float = 3.0

    def simulate(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x, y and the individual, for each reading."""
        correlations = np.where(np.eye(len(TRUTH)), 1, self.correlation)
        z = random.normal(size=(self.individuals, len(TRUTH))) @ np.linalg.cholesky(correlations).T
        who = np.arange(self.individuals).repeat(self.readings)
        upper, rate, center = (list(TRUTH.values()) + z * self.spreads)[who].T
        x = np.tile(np.linspace(0, self.last, self.readings), self.individuals)
        return x, upper * sb.sigmoid(rate * (x - center)) + random.normal(0, self.noise, len(x)), who


STUDIES = {
    "12 individuals, upper and center vary": Study(12, (15, 0, 1.5)),
    "4 individuals, upper and center vary": Study(4, (15, 0, 1.5)),
    "8 individuals, all three vary, correlated": Study(8, (15, 0.1, 1.5), correlation=0.5),
    "8 individuals, readings stop at the bend": Study(8, (15, 0, 1), last=10),
}


def row(name: str, runs: int) -> tuple[str | float, ...]:
    """The name; coverage of upper, rate and center; the share not "ok"; the center's median width."""
    random, hits, not_ok, widths = np.random.default_rng(0), [], [], []
    for _ in range(runs):
        fit = sb.fit_mixed(*STUDIES[name].simulate(random), fixed={"lower": 0})
        intervals = fit.intervals()
        hits.append([intervals[key][0] <= value <= intervals[key][1] for key, value in TRUTH.items()])
        not_ok.append(fit.status != "ok")
        widths.append(intervals["center"][1] - intervals["center"][0])
    return name, *np.mean(hits, axis=0).tolist(), float(np.mean(not_ok)), float(np.median(widths))


def rows(runs: int = 200) -> Iterator[tuple[str | float, ...]]:
    """A row for each study. Every fit counts, whatever its status."""
    return (row(name, runs) for name in STUDIES)
