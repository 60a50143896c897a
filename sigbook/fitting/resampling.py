"""New data sets like the one that was fitted, for the bootstrap."""

from dataclasses import replace

import numpy as np

from ..kernels import TINY, Array
from .estimate import Estimate
from .noise import Seen
from .readings import Readings


def resample(readings: Readings, fitted: Array, estimate: Estimate, count: int, seed: int) -> Readings:
    """`count` new sets of readings, as the columns of y, scattered as the real ones are.

    `fitted` (m, 1) is the fitted curve at each of the m readings, in the user's units.
    """
    random = np.random.default_rng(seed)
    dispersion = float(estimate.errors.dispersion[0] * estimate.cost_unit[0])
    seen = Seen(readings.y, fitted, readings.weights, dispersion, parameters=int(estimate.free.sum()))
    if estimate.problem.totals:
        return replace(readings, y=_draw_totals(random, readings, seen, count))
    if estimate.errors.is_learnt[0]:
        return replace(readings, y=fitted + _draw_learnt(random, readings, fitted, estimate, count))
    return replace(readings, y=readings.noise.draw(random, seen, count))


def _draw_learnt(
    random: np.random.Generator, readings: Readings, fitted: Array, estimate: Estimate, count: int
) -> Array:
    """Normal errors (m, count) with the variances that were learnt. Replicates share their part."""
    pooled = estimate.pooled
    own, shared = estimate.errors.of_reading(pooled.units.scaled("lower", fitted)[:, 0])
    own_size = np.sqrt(own * pooled.weight_unit / readings.weights[:, 0])[:, None]
    places, place = np.unique(readings.x, return_inverse=True)
    common = np.sqrt(np.reshape(shared, (-1, 1))) * random.normal(size=(len(places), count))[place]
    return pooled.units.y_scale * (own_size * random.normal(size=common.shape) + common)


def _draw_totals(random: np.random.Generator, readings: Readings, seen: Seen, count: int) -> Array:
    """New running totals (m, count). It is the increments that are independent, so they are what is drawn."""
    order = readings.x.argsort()
    steps = np.diff(seen.y[order], axis=0).clip(min=0)
    expected = np.diff(seen.fitted[order], axis=0).clip(min=0)
    # Totals that fit exactly have no dispersion, and would be drawn as infinitely many events.
    dispersion = max(seen.dispersion, np.finfo(float).eps * expected.max(), TINY)
    seen_steps = seen._replace(y=steps, fitted=expected, weights=np.ones_like(steps), dispersion=dispersion)
    drawn = readings.noise.draw(random, seen_steps, count)
    # Add them up from the curve's first value, and put each total back in the user's order.
    gained = np.zeros((len(order), count))
    gained[order[1:]] = drawn.cumsum(axis=0)
    return seen.fitted[order[0]] + gained
