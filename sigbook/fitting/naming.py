"""From what a user asks of `value` or `interval` to a quantity, and from scaled answers back again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from .. import inputs
from ..curves import Curve
from ..errors import InputError
from ..kernels import Array
from .estimate import Estimate
from .expressions import image, in_scaled_units, peel
from .quantities import Effective, Lag, MaxSlope, Parameters, Quantity

# The fields call an ECp an effective, inhibitory or lethal concentration or dose.
ECP = re.compile(r"(?:ec|ed|ic|id|lc|ld)(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Question:
    """A quantity to estimate, and how to turn its scaled value into the answer that the user wants."""

    quantity: Quantity
    unscaled: Callable[[Array], Array]  # into the user's units
    is_x: bool = False  # the answer is a place on the x axis, and so may be a date
    layers: Sequence[Callable[[Array], Array]] = ()  # functions still to be applied, as `peel` gives them

    def value(self, scaled: Array) -> float:
        """The answer, given the quantity's scaled value."""
        value = self.unscaled(scaled)
        for layer in self.layers:
            value = layer(value)
        return float(value.item())

    def interval(self, scaled: Array) -> list[float]:
        """The answer's low and high ends, given the quantity's."""
        ends = self.unscaled(scaled)
        for layer in self.layers:
            ends = image(layer, ends)
        return list(ends.tolist())


def effective(curve: Curve, percent: Any) -> Effective:
    """The ECp for each percentage."""
    share = inputs.numbers(percent, "percent").ravel() / 100
    if not ((share > 0) & (share < 1)).all():
        raise InputError(f"An ECp needs a percentage between 0 and 100, such as 50, not {percent!r}.")
    return Effective(curve, share)


def question(asked: Any, names: Sequence[str], estimate: Estimate, curve: Curve | None) -> Question:
    """Interpret a name or a SymPy expression, or raise an InputError that says what can be asked.

    `names` are the parameters'. `curve` is None for a model that is not an S-curve.
    """
    if isinstance(asked, sp.Expr) and not isinstance(asked, sp.Symbol):
        return _about_expression(asked, names, estimate, curve)
    name, units = str(asked) if isinstance(asked, str | sp.Symbol) else "", estimate.pooled.units
    if name in names:
        index = names.index(name)
        is_x = estimate.kinds[index] == "center"
        return Question(Parameters(np.array([index])), partial(estimate.unscaled, index), is_x)
    if curve is not None:
        as_x = partial(units.unscaled, "center")
        if ecp := ECP.fullmatch(name.lower()):
            return Question(effective(curve, float(ecp[1])), as_x, is_x=True)
        if name == "lag":
            return Question(Lag(curve), as_x, is_x=True)
        if name == "max_slope":
            return Question(MaxSlope(curve), lambda slope: slope * units.y_scale / units.half_range)
    others = "" if curve is None else " You can also ask for 'ec90' and the like, 'max_slope' or 'lag'."
    raise InputError(
        f"Unknown parameter {asked!r}. The parameters are: {', '.join(names)}.{others} "
        "For any other function of the parameters, give a SymPy expression."
    )


def _about_expression(
    expression: sp.Expr, names: Sequence[str], estimate: Estimate, curve: Curve | None
) -> Question:
    """`question`, for an expression that is more than a symbol."""
    # It must be a real function of the parameters, and one that makes sense if the center is a date.
    used = {symbol.name: symbol for symbol in expression.free_symbols}
    inputs.check_names(sorted(used), names, str(expression))
    if not used or expression.is_Matrix or expression.has(AppliedUndef, sp.I):
        raise InputError(f"{expression} must be one real number that can be computed from the parameters.")
    if expression.has(sp.floor, sp.ceiling, sp.Mod, sp.frac):
        raise InputError(
            f"{expression} moves in jumps. Ask for it without the rounding, and round the answer."
        )
    is_date = estimate.pooled.units.epoch is not None and curve is not None and "center" in used
    if is_date and expression.diff(used["center"]) != 1:
        raise InputError("The center is a date, so an expression can only add days to it or take them away.")

    # Only its core needs a profile. The layers around that are applied to the ends afterwards.
    core, layers = peel(expression)
    if isinstance(core, sp.Symbol):
        return replace(question(core, names, estimate, curve), layers=layers)
    quantity = in_scaled_units(core, names, estimate)
    return Question(quantity, quantity.unscaled, is_date, layers)
