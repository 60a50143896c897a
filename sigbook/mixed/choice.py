"""Find from the data which parameters vary between individuals.

The two mistakes are not alike. A needless spread is estimated as small, and does little harm. A spread
that is left out makes the readings of one individual pass for independent witnesses, and the errors come
out far too small. So every parameter starts with a spread, and loses it only if it is hardly missed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .maximum import Maximum
from .start import Variation

# A spread stays if the log-likelihood would fall by this much without it. That is half of what AIC asks,
# and a quarter of what a test at 5% would. A parameter that does not vary passes about one time in eight.
WORTH_KEEPING = 0.5


def choose(fit: Callable[[Variation], Maximum], variation: Variation) -> Maximum:
    """Drop the needless spreads among `variation.optional`, and return the best fit with the rest."""
    # Correlations are left out for now, so that each spread is one number and can be judged alone.
    best = fit(replace(variation, correlated=False))
    while (name := _weakest(best)) is not None:
        simpler = fit(best.variation.without(name))
        if simpler.optimum.cost > best.optimum.cost + WORTH_KEEPING:
            break
        best = simpler
    if variation.correlated and len(best.variation.random) > 1:
        return fit(replace(best.variation, correlated=True))
    return best


def _weakest(maximum: Maximum) -> str | None:
    """The optional parameter whose spread is fewest standard errors from 0, or None if none is left."""
    names = [name for name in maximum.start.names if name in maximum.variation.random]
    errors = maximum.population.unpack(np.linalg.norm(maximum.optimum.root, axis=1))[1]
    strength = dict(zip(names, abs(maximum.factor).sum(axis=0) / errors.sum(axis=0), strict=True))
    optional = [name for name in names if name in maximum.variation.optional]
    return min(optional, key=strength.__getitem__, default=None)
