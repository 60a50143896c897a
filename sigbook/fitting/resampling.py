"""New data sets like the one that was fitted, for the bootstrap."""

from dataclasses import replace

import numpy as np

from ..kernels import Array
from .estimate import Estimate
from .noise import Seen
from .readings import Readings


def resample(readings: Readings, fitted: Array, estimate: Estimate, count: int, seed: int) -> Readings:
    """`count` new sets of readings about the fitted curve. Running totals are drawn as their increments."""
    random, noise = np.random.default_rng(seed), readings.noise
    dispersion = float(estimate.errors.dispersion[0] * estimate.cost_unit[0])
    seen = Seen(readings.y, fitted, readings.weights, dispersion, int(estimate.free.sum()))
    if not estimate.problem.totals:
        return replace(readings, y=noise.draw(random, seen, count))
    order = readings.x.argsort()
    steps, expected = (np.diff(each[order], axis=0).clip(0) for each in (readings.y, fitted))
    drawn = noise.draw(random, seen._replace(y=steps, fitted=expected, weights=np.ones_like(steps)), count)
    y = np.zeros((len(order), count))
    y[order[1:]] = drawn.cumsum(0)
    return replace(readings, y=y + fitted[order[0]])
