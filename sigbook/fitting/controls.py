"""Counts at a dose of zero. On a log axis the curve is then exactly on a plateau.

A chance of exactly 0 allows no deaths at all. So if some controls die, that plateau must be estimated.
"""

from dataclasses import replace

import numpy as np

from ..curves import LOWER, UPPER
from ..errors import InputError
from .estimate import Settings
from .problem import dot
from .readings import Readings

NONE = -1


def contradicted(readings: Readings, settings: Settings) -> np.ndarray:
    """For each problem (B,): the plateau that its controls make impossible, or NONE."""
    is_control, result = (readings.x == 0)[:, None], np.full(readings.y.shape[1], NONE)
    if not (readings.noise.counts and settings.curve.log_x and is_control.any()) or settings.cumulative:
        return result
    control, treated = (
        dot(weights, readings.y) / weights.sum(0)
        for weights in (readings.weights * is_control, readings.weights * ~is_control)
    )
    low, high = settings.box
    if high[LOWER] == readings.noise.low:
        result[(control <= treated) & (control > high[LOWER])] = LOWER
    if low[UPPER] == readings.noise.high:
        result[(control > treated) & (control < low[UPPER])] = UPPER
    return result


def allow_for_controls(settings: Settings, plateaus: np.ndarray) -> Settings:
    """Set these contradicted plateaus free, unless it was the user who fixed them."""
    box, freed = settings.box.copy(), sorted(set(plateaus.tolist()) - {NONE})
    for plateau in freed:
        name = settings.curve.parameters[plateau]
        if plateau not in settings.assumed:
            raise InputError(
                f"With {name} fixed at {box[0, plateau]:g}, the counts at a dose of 0 are impossible. "
                f"Leave {name} free, or leave out that dose."
            )
        box[:, plateau] = 0, 1
    return replace(settings, box=box, freed=tuple(freed))
