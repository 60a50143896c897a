"""`fit_groups`: one curve for each group, with chosen parameters in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sympy as sp

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from ..kernels import Array
from ..report import Report
from . import options, plots
from .curve_result import place_of_ec
from .estimate import Settings
from .intervals import Intervals
from .options import Values
from .results import Fit, Result, Source, quietly
from .robust import find_outliers
from .sharing import Layout, difference, estimate_groups, one_group, recentered

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PARAMETERS = 200


@quietly
def fit_groups(
    x: Any,
    y: Any,
    groups: Any,
    curve: str | Curve | sp.Expr = "logistic",
    *,
    shared: Sequence[str] | str = (),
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
) -> "GroupsFit":
    """Fit all groups at once. They have the `shared` parameters and the noise level in common.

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
    readings = readings.rows(labels.notna().to_numpy()[used])
    used &= labels.notna().to_numpy()
    members, labels = pd.factorize(labels[used])
    if len(labels) < 2:
        raise InputError(f"fit_groups needs at least two groups, and found {len(labels)}.")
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
    for group in range(len(labels) if robust else 0):
        wild[members == group] = find_outliers(readings.rows(members == group), settings)
    source = Source(inputs.label(x, "x"), inputs.label(y, "y"), readings, used, wild)
    return GroupsFit(source, members, labels.tolist(), layout, settings)


class GroupsFit(Result):
    """`params` and `stderr` are tables, with a row for each group and a column for each parameter."""

    def __init__(
        self, source: Source, members: np.ndarray, groups: list[Any], layout: Layout, settings: Settings
    ) -> None:
        found = estimate_groups(source.kept, members[~source.wild], layout, settings)
        super().__init__(found, f"{settings.curve.title} curves for {len(groups)} groups", source)
        self.groups, self.curve = groups, settings.curve
        self._members, self._layout, self._independent = members, layout, settings.independent
        self.params, self.stderr = (
            pd.DataFrame(
                [[self._values[slot][k] for slot in slots] for slots in layout.slots.T],
                groups,
                self.curve.parameters,
            )
            for k in (0, 1)
        )

    def _number(self, group: Any) -> int:
        if group not in self.groups:
            raise InputError(
                f"There is no group {group!r}. The groups are: {', '.join(map(str, self.groups))}."
            )
        return self.groups.index(group)

    def _slot_names(self) -> list[tuple[str, str]]:
        names = {}
        for name, slots in zip(self.curve.parameters, self._layout.slots, strict=True):
            for group, slot in zip(self.groups, slots, strict=True):
                names[slot] = name, "shared" if slots[0] == slots[-1] else str(group)
        return list(names.values())

    def _view(self, group: Any) -> Fit:
        """The joint fit, as it bears on one group's curve."""
        number, source = self._number(group), self._source
        rows = self._members == number
        problem = replace(self._estimate.problem, focus=number)  # type: ignore[call-arg]
        source = replace(source, readings=source.readings.rows(rows), wild=source.wild[rows])
        return Fit(
            replace(self._estimate, problem=problem), list(map(str, self._slot_names())), self.title, source
        )

    def _fitted(self) -> Array:
        members = self._members[~self._source.wild]
        fitted = np.empty(len(members))
        for number, group in enumerate(self.groups):
            fitted[members == number] = self._view(group)._fitted()
        return fitted

    @property
    def _separate(self) -> bool:
        """If no parameter is fitted in common, holding one group's leaves the other groups where they are."""
        slots = self._layout.slots
        return not self._estimate.free[slots[slots[:, 0] == slots[:, -1], 0]].any()

    def _profiles(self, indices: np.ndarray, level: float) -> Array:
        if not self._separate:
            return super()._profiles(indices, level)
        ends = np.empty((2, len(indices)))
        for number, own in enumerate(self._layout.slots.T):
            if (wanted := np.isin(indices, own)).any():
                alone = Intervals(one_group(self._estimate, number), level)
                ends[:, wanted] = alone.parameters(self._layout.owners[indices[wanted]])
        return ends

    def predict(self, x: Any, group: Any) -> Any:
        return self._view(group).predict(x)

    def band(self, x: Any, group: Any, level: float = 0.95, kind: str = "confidence") -> tuple[Any, Any]:
        return self._view(group).band(x, level, kind)

    def interval(self, name: str, group: Any = None, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) by profile likelihood. A shared parameter needs no group."""
        inputs.check_names([name], self.curve.parameters, "interval")
        slots = self._layout.slots[self.curve.parameters.index(name)]
        slot = slots[0 if group is None and slots[0] == slots[-1] else self._number(group)]
        return self._intervals([slot], level)[0]

    @quietly
    def ec(self, percent: Any, group: Any) -> Any:
        """The x at which the group's curve has made this percentage of its move between the plateaus."""
        params = self._estimate.verdict.values[self._layout.slots[:, self._number(group)], 0]
        t = place_of_ec(self.curve, params, percent)[0]
        return self._as_x(t * (1 if np.isfinite(params).all() else np.nan))

    @quietly
    def ec_interval(self, percent: Any, group: Any, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) for `ec`."""
        found, number = self._estimate, self._number(group)
        slots = self._layout.slots[:, number]
        t, heights = place_of_ec(self.curve, found.best.params[slots, 0], percent)
        if self._separate:
            ends = Intervals(one_group(found, number), level).fractions(np.ravel(t), np.ravel(heights))
        else:
            moved = (recentered(found, height, self._independent) for height in np.ravel(heights))
            ends = np.hstack([Intervals(each, level).parameters(slots[[3]]) for each in moved])
        low, high = (self._as_x(end.reshape(np.shape(t))) for end in ends)
        return low, high

    def _center_slots(self, group: Any, reference: Any) -> tuple[int, int]:
        slot, other = self._layout.slots[3, [self._number(group), self._number(reference)]]
        if not self.curve.log_x or slot == other:
            raise InputError(
                "A ratio of EC50s needs a log axis (curve='hill' or log_x=True) and two separate centers."
            )
        return slot, other

    def ratio(self, group: Any, reference: Any) -> float:
        """The group's center (its EC50) over the reference's."""
        slot, other = self._center_slots(group, reference)
        return self._values[slot][0] / self._values[other][0]

    @quietly
    def ratio_interval(self, group: Any, reference: Any, level: float = 0.95) -> tuple[float, float]:
        slot, other = self._center_slots(group, reference)
        found = difference(self._estimate, slot, other, self._independent)
        low, high = np.exp(
            Intervals(found, level).parameters(np.array([slot]))[:, 0] * self._units.half_range
        )
        return float(low), float(high)

    def _index(self) -> pd.Index:
        return pd.MultiIndex.from_tuples(self._slot_names(), names=["parameter", "group"])

    def report(self) -> Report:
        return self._report([f"{name} ({group})" for name, group in self._slot_names()])

    def plot(self, ax: "Axes | None" = None, band: bool = True, residuals: bool = True) -> "Axes":
        """Draw each group's data and curve in a colour of its own."""
        pictures = {
            group: self._view(group).picture(band and len(self.groups) <= 12) for group in self.groups
        }
        return plots.plot(pictures, *self.labels, ax, residuals)
