"""Time the mixed-effects fits, on the published examples and on growing numbers of individuals."""

from collections.abc import Callable
from functools import partial

import numpy as np

import sigbook as sb

from .timing import best_times

ALL = ["upper", "rate", "center"]


def simulated(count: int) -> dict[str, Callable[[], object]]:
    """Ten readings from each of `count` individuals."""
    random, who = np.random.default_rng(0), np.arange(count).repeat(10)
    x = random.uniform(0, 10, len(who))
    upper, rate, center = random.normal([100, 1, 5], [15, 0.15, 1], (count, 3))[who].T
    g = sb.sigmoid(rate * (x - center))
    y, yes = upper * g + random.normal(0, 3, len(x)), random.random(len(x)) < g
    return {
        f"{count:,} curves, three random parameters": partial(sb.fit_mixed, x, y, who, random=ALL),
        f"{count:,} curves, finding what varies": partial(sb.fit_mixed, x, y, who),
        f"{count:,} random intercepts": partial(sb.mixed_logistic_regression, x, yes, who),
    }


def timings() -> list[tuple[str, float]]:
    from_zero = partial(sb.fit_mixed, fixed={"lower": 0})
    trees, plots = sb.load("orange_trees"), sb.load("soybean_growth")
    herds = sb.load("cbpp_herds").astype({"period": "category"})
    cattle = partial(
        sb.mixed_logistic_regression, "period", "new_cases", "herd", trials="herd_size", data=herds
    )
    work = {
        "Orange trees": partial(
            from_zero, "age_days", "circumference_mm", "tree", data=trees, random="upper"
        ),
        "Orange trees, finding what varies": partial(
            from_zero, "age_days", "circumference_mm", "tree", data=trees
        ),
        "Soybeans, three random parameters": partial(
            from_zero, "time_days", "leaf_weight_g", "plot", data=plots, random=ALL
        ),
        "Herds, Laplace": partial(cattle, points=1),
        "Herds, quadrature": cattle,
        **simulated(300),
        **simulated(3000),
    }
    return list(zip(work, best_times(*work.values()), strict=True))
