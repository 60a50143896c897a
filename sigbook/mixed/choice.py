"""Find from the data which parameters vary between individuals.

The two mistakes are not alike. A needless spread is estimated as small, and does little harm. A spread
that is left out makes the readings of one individual pass for independent witnesses, and the errors come
out far too small. So every parameter starts with a spread, and loses it only if it is hardly missed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .maximum import Maximum, maximise
from .start import Start, Variation
from .verdict import individuals_are_flat, is_flat_when_pooled

# A spread stays if the log-likelihood would fall by this much without it. That is half of what AIC asks,
# and a quarter of what a test at 5% would. A parameter that does not vary passes up to one time in six.
WORTH_KEEPING = 0.5

# A spread that was dropped returns, with its correlations, if it gains this much for each number that it
# adds. That is what AIC asks, and a parameter that does not vary passes about one time in twelve.
WORTH_A_NUMBER = 1.0


def choose(prepare: Callable[[Variation], Start], variation: Variation) -> Maximum:
    """Drop the needless spreads among `variation.optional`, and return the best fit with the rest.

    `prepare` gives the readings and a start, for any choice of what varies.
    """

    def fit(variation: Variation) -> Maximum:
        """The best population in which just these parameters vary."""
        return maximise(prepare(variation), variation)

    # Flat data have no rate or center, and spreads in those would only chase the noise.
    if is_flat_when_pooled(prepare(variation)):
        told = set(variation.random) - set(variation.optional)
        levels = fit(variation.only({"lower", "upper", *told}))
        if individuals_are_flat(levels):
            return levels

    # 1. Drop spreads, the weakest first. Without correlations each is one number, and can be judged alone.
    best = fit(replace(variation, correlated=False))
    while (name := _weakest(best)) is not None:
        simpler = fit(best.variation.only(set(best.variation.random) - {name}))
        if simpler.optimum.cost > best.optimum.cost + WORTH_KEEPING:
            break
        best = simpler
    kept = best.variation.random
    if not (variation.correlated and kept):
        return best

    # 2. Let those that are left be correlated, unless the data cannot support so much.
    if len(kept) > 1:
        correlated = fit(variation.only(kept))
        if best.optimum.converged and not correlated.optimum.converged:
            return best
        best = correlated

    # 3. A spread too slight to show alone may show by moving with the others, so each gets a second chance.
    for name in [name for name in variation.optional if name not in kept]:
        fuller = fit(variation.only([*best.variation.random, name]))
        added = len(fuller.optimum.point) - len(best.optimum.point)
        if fuller.optimum.converged and fuller.optimum.cost < best.optimum.cost - WORTH_A_NUMBER * added:
            best = fuller
    return best


def _weakest(maximum: Maximum) -> str | None:
    """The optional parameter whose spread is fewest standard errors from 0, or None if none is left."""
    names = [name for name in maximum.start.names if name in maximum.variation.random]
    errors = maximum.population.unpack(np.linalg.norm(maximum.optimum.root, axis=1))[1]
    strength = dict(zip(names, abs(maximum.factor).sum(axis=0) / errors.sum(axis=0), strict=True))
    optional = [name for name in names if name in maximum.variation.optional]
    return min(optional, key=strength.__getitem__, default=None)
