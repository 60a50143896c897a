"""What the fit of several groups can tell you."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sympy as sp

from ..curves import CENTER
from ..errors import InputError
from ..kernels import Array
from ..report import Report
from . import plots
from .curve_result import CurveFit
from .estimate import Settings
from .groups_problem import Layout
from .intervals import Profile
from .quantities import Difference, OfGroup, Parameters, Quantity
from .results import Result, Source, in_batches, quietly
from .sharing import at_readings, estimate_groups, one_group, parts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class GroupsFit(Result):
    """`params` and `stderr` are tables, with a row for each group and a column for each parameter."""

    def __init__(
        self,
        source: Source,
        members: np.ndarray,
        groups: list[Any],
        layout: Layout,
        settings: Settings,
        subjects: np.ndarray | None,
    ) -> None:
        found = estimate_groups(source.kept, members[~source.wild], layout, settings, subjects)
        super().__init__(found, f"{settings.curve.title} curves for {len(groups)} groups", source)
        self.groups, self.curve = groups, settings.curve
        self._members, self._layout, self._settings = members, layout, settings
        self.params, self.stderr = (
            pd.DataFrame(
                [[column[slot] for slot in own] for own in layout.slots.T], groups, self.curve.parameters
            )
            for column in zip(*self._values, strict=True)
        )

    def value(self, name: str | sp.Expr, group: Any = None) -> Any:
        """As for one curve. What depends only on shared parameters needs no group."""
        return self._curve_for(name, group).value(name)

    def interval(self, name: str | sp.Expr, group: Any = None, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) for `value`, by profile likelihood."""
        curve = self._curve_for(name, group)
        if str(name) in self.curve.parameters:
            return self._intervals([curve.slots[self.curve.parameters.index(str(name))]], level)[0]
        return curve.interval(name, level)

    def predict(self, x: Any, group: Any) -> Any:
        return self._curve_of(group).predict(x)

    def band(self, x: Any, group: Any, level: float = 0.95, kind: str = "confidence") -> tuple[Any, Any]:
        return self._curve_of(group).band(x, level, kind)

    def ec(self, percent: Any, group: Any) -> Any:
        """The x at which the group's curve has made this percentage of its move between the plateaus."""
        return self._curve_of(group).ec(percent)

    def ec_interval(self, percent: Any, group: Any, level: float = 0.95) -> tuple[Any, Any]:
        """(low, high) for `ec`."""
        return self._curve_of(group).ec_interval(percent, level)

    @quietly
    def ratio(self, group: Any, reference: Any) -> float:
        """The group's center (its EC50) over the reference's."""
        return float(self._as_ratio(self._log_ratio(group, reference).reported(self._estimate))[0])

    @quietly
    def ratio_interval(self, group: Any, reference: Any, level: float = 0.95) -> tuple[float, float]:
        """(low, high) for `ratio`."""
        both = parts(self._to_profile, [self._number(group), self._number(reference)])
        ends = Profile(self._to_profile, level, both).ends(self._log_ratio(group, reference))
        low, high = self._as_ratio(ends[:, 0]).tolist()
        return low, high

    def report(self) -> Report:
        return self._report([f"{name} ({group})" for name, group in self._slot_names()], self._settings.freed)

    def plot(self, ax: "Axes | None" = None, band: bool = True, residuals: bool = True) -> "Axes":
        """Draw each group's data and curve in a colour of its own."""
        band = band and len(self.groups) <= plots.MOST_BANDS
        pictures = {group: self._curve_of(group).picture(band) for group in self.groups}
        return plots.plot(pictures, *self.labels, ax, residuals)

    def _number(self, group: Any) -> int:
        if group not in self.groups:
            raise InputError(
                f"There is no group {group!r}. The groups are: {', '.join(map(str, self.groups))}."
            )
        return self.groups.index(group)

    @cached_property
    @quietly
    def _curves(self) -> list["GroupCurve"]:
        return [GroupCurve(self, number) for number in range(len(self.groups))]

    def _curve_of(self, group: Any) -> "GroupCurve":
        return self._curves[self._number(group)]

    @quietly
    def _curve_for(self, name: str | sp.Expr, group: Any) -> "GroupCurve":
        """The group's curve, or with no group any curve, if they all agree on this quantity."""
        if group is not None:
            return self._curve_of(group)
        common = self._layout.common
        if (self._curves[0]._question(name).quantity.uses(len(common)) & ~common).any():
            raise InputError(f"{name} differs by group, so name one of: {', '.join(map(str, self.groups))}.")
        return self._curves[0]

    def _log_ratio(self, group: Any, reference: Any) -> Difference:
        slot, other = self._layout.slots[CENTER, [self._number(group), self._number(reference)]].tolist()
        if not self.curve.log_x or slot == other:
            raise InputError(
                "A ratio of EC50s needs a log axis (curve='hill' or log_x=True) and two separate centers."
            )
        return Difference(slot, other)

    def _as_ratio(self, scaled: Array) -> Array:
        return np.exp(scaled * self._units.half_range)

    def _slot_names(self) -> list[tuple[str, str]]:
        names = {}
        for name, slots, common in zip(
            self.curve.parameters, self._layout.slots, self._layout.common, strict=True
        ):
            for group, slot in zip(self.groups, slots, strict=True):
                names[slot] = name, "shared" if common else str(group)
        return list(names.values())

    def _index(self) -> pd.Index:
        return pd.MultiIndex.from_tuples(self._slot_names(), names=["parameter", "group"])

    def _at_readings(self) -> tuple[Array, Array]:
        return at_readings(self._estimate, self._source.kept, self._members[~self._source.wild])

    def _ends(self, quantity: Quantity, level: float, readings: float = np.inf) -> Array:
        """Parameters are profiled a group at a time, and the shared ones with the first."""
        assert isinstance(quantity, Parameters)
        ends, left = np.empty((2, len(quantity))), np.ones(len(quantity), bool)
        for curve in self._curves:
            if (own := left & np.isin(quantity.indices, curve.slots)).any():
                ends[:, own] = curve._ends(Parameters(self._layout.owners[quantity.indices[own]]), level)
                left &= ~own
        return ends


class GroupCurve(CurveFit):
    """One group's curve, as a part of the joint fit."""

    def __init__(self, joint: GroupsFit, number: int) -> None:
        rows, source = joint._members == number, joint._source
        source = replace(source, readings=source.readings.rows(rows), wild=source.wild[rows])
        super().__init__(one_group(joint._estimate, number), joint._settings, source)
        self._whole, self._number, self.slots = joint._to_profile, number, joint._layout.slots[:, number]
        self._to_profile = one_group(self._whole, number)
        self._is_alone = not (joint._layout.common & self._estimate.free).any()

    def _ends(self, quantity: Quantity, level: float, readings: float = np.inf) -> Array:
        if self._is_alone:  # holding this group's curve leaves the others where they are
            return super()._ends(quantity, level, readings)
        if isinstance(quantity, Parameters):
            quantity = Parameters(self.slots[quantity.indices])
        else:
            quantity = OfGroup(quantity, self._estimate, tuple(self.slots))
        profile = Profile(self._whole, level, parts(self._whole, [self._number]))
        return in_batches(lambda some: profile.ends(some, readings), quantity)
