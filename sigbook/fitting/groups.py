"""`fit_groups`: one curve for each group, with chosen parameters in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from . import options
from .controls import allow_for_controls, contradicted
from .groups_problem import Layout
from .groups_result import GroupsFit
from .options import Values
from .results import Source, quietly
from .robust import find_outliers

MOST_PARAMETERS = 200  # the table of their covariances grows as the square of this


@quietly
def fit_groups(
    x: Any,
    y: Any,
    groups: Any,
    curve: str | Curve | sp.Expr = "logistic",
    *,
    shared: Sequence[str] | str = (),
    subjects: Any = None,
    data: Any = None,
    fixed: Values = None,
    bounds: Values = None,
    log_x: bool = False,
    mirror: bool = False,
    weights: Any = None,
    noise: str | None = None,
    trials: Any = None,
    robust: bool = False,
    independent: bool = False,
) -> GroupsFit:
    """Fit all groups at once. They have the `shared` parameters and the noise level in common.

    subjects: whose reading each row is, if an animal or a well was read many times. Errors, intervals and
    tests then count subjects, not readings. The other arguments are those of `fit`.

    >>> import sigbook as sb
    >>> mustard = sb.load("sinapis_alba_herbicides")
    >>> fit = fit_groups("dose_g_per_ha", "dry_matter_g_per_pot", "herbicide", "hill",
    ...                  data=mustard, shared=["lower", "upper"])
    >>> round(fit.ratio("glyphosate", "bentazone"), 2)
    2.34
    """
    kind = options.choose_noise(noise, trials, weights)
    fixed, bounds = options.by_name(fixed), options.by_name(bounds)
    settings = options.curve_settings(
        curve, log_x, mirror, fixed, bounds, None, kind, independent=independent
    )
    names, shared = settings.curve.parameters, [shared] if isinstance(shared, str) else list(shared)
    inputs.check_names(shared, names, "shared")
    readings, used = options.one_series(x, y, data, kind, weights, trials)
    labels = inputs.group_labels(inputs.column(groups, data), len(used))
    owners = (
        None
        if subjects is None
        else inputs.group_labels(inputs.column(subjects, data), len(used), "subjects")
    )
    is_labelled = (labels.notna() & (owners is None or owners.notna().to_numpy())).to_numpy()
    readings, used = readings.rows(is_labelled[used]), used & is_labelled
    members, labels = pd.factorize(labels[used])
    if len(labels) < 2:
        raise InputError(f"fit_groups needs at least two groups, and found {len(labels)}.")
    each_group = [readings.rows(members == group) for group in range(len(labels))]
    settings = allow_for_controls(
        settings, np.concatenate([contradicted(own, settings) for own in each_group])
    )
    layout = Layout.sharing(
        (np.isin(names, shared) | (settings.box[0] == settings.box[1])).tolist(), len(labels)
    )
    if len(layout.owners) > MOST_PARAMETERS:
        raise InputError(
            f"{len(labels)} groups make {len(layout.owners)} parameters, and the limit is {MOST_PARAMETERS}. "
            "For so many, use fit_many or fit_mixed."
        )
    options.check_enough(len(members), settings.box[:, layout.owners], len(used) - len(members))
    wild = np.zeros(len(members), bool)
    for group, own in enumerate(each_group if robust else []):
        wild[members == group] = find_outliers(own, settings)
    source = Source(inputs.label(x, "x"), inputs.label(y, "y"), readings, used, wild)
    numbers = None if owners is None else _subjects(owners[used][~wild], members[~wild])
    return GroupsFit(source, members, labels.tolist(), layout, settings, numbers)


def _subjects(owners: pd.Series, members: np.ndarray) -> np.ndarray:
    """The number of each reading's subject."""
    numbers = pd.factorize(owners)[0]
    if pd.Series(numbers).groupby(members).nunique().max() < 2:
        raise InputError("Every group has only one subject, so nothing shows how much subjects differ.")
    return numbers
