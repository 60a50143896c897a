"""Doses that were fitted on a linear axis by mistake."""

from dataclasses import replace

import numpy as np

from ..curves import CENTER, RATE
from .controls import NONE, allow_for_controls, contradicted
from .estimate import Estimate, Settings, estimate
from .readings import Readings
from .robust import ROUGH_TOLERANCE
from .verdict import FLAT, NOT_S_SHAPED

CROWDED = 0.2  # half the x of a dilution series lie below this share of the largest; of even steps, 0.5
FAR_BETTER = 10.0  # a fall in cost, in variances of a reading. It makes one fit 150 times as likely


def is_better_in_log(readings: Readings, settings: Settings, found: Estimate) -> np.ndarray:
    """For which problems (B,) does the same curve fit far better in log x than it was `found` to in x?"""
    x, curve = readings.x, settings.curve
    may_be_doses = not (curve.log_x or settings.cumulative or readings.epoch) and x.min() >= 0
    if not may_be_doses or not np.median(np.unique(found.problem.t)) < 2 * CROWDED - 1:
        return np.zeros(len(found.best.cost), bool)
    box = settings.box.copy()  # bounds on these two meant something else on the other axis
    box[:, RATE], box[:, CENTER] = (-np.inf, np.inf), (0, np.inf)
    on_log = Settings(replace(curve, log_x=True), box, independent=True, assumed=settings.assumed)

    # On that axis a dose of 0 lies on a plateau, which the controls may set free.
    plateaus, result = contradicted(readings, on_log), np.zeros(len(found.best.cost), bool)
    for plateau in np.intersect1d(plateaus, [NONE, *settings.assumed]):
        own = plateaus == plateau
        other = estimate(
            readings.taken_as_named(), allow_for_controls(on_log, plateaus[own]), ROUGH_TOLERANCE
        )
        gain = (found.deviance() - other.deviance()) / (other.errors.dispersion * other.cost_unit)
        result |= own & (gain > FAR_BETTER) & ~np.isin(other.verdict.status, [FLAT, NOT_S_SHAPED])
    return result
