"""Several curves that have some parameters in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..curves import Curve, Recentered
from ..errors import InputError
from ..kernels import Array
from .estimate import Estimate, Settings, curve_problem
from .formulas import ModelProblem, estimate_model
from .projection import CurveProblem
from .readings import Readings
from .search import Best, search
from .verdict import OUT_OF_SIGHT, Verdict


@dataclass(frozen=True)
class Layout:
    """Where each group finds its parameters in the one long vector."""

    slots: np.ndarray  # (P, groups)
    relative: tuple[int, int] | None = None  # the first of these slots holds a difference from the second

    @classmethod
    def sharing(cls, common: Sequence[bool], groups: int) -> "Layout":
        firsts = np.cumsum([0, *(1 if shared else groups for shared in common[:-1])])
        return cls(firsts[:, None] + np.outer(np.logical_not(common), np.arange(groups)))

    @property
    def owners(self) -> np.ndarray:
        """For each slot, which of the curve's parameters it is."""
        return np.unique(self.slots, return_index=True)[1] // self.slots.shape[1]


@dataclass(frozen=True, kw_only=True)
class GroupsProblem(ModelProblem):
    curve: Curve
    layout: Layout
    members: np.ndarray  # (n, 1): the group of each point
    focus: int = 0  # the group that is meant at any other x

    def jacobian(self, params: Array, t: Array) -> tuple[Array, Array]:
        return self._curves(params, t, np.full(len(t), self.focus))

    def at_points(self, params: Array) -> tuple[Array, Array]:
        return self._curves(
            params, self.t, np.append(self.members, np.full(len(self.constraints), self.focus))
        )

    def _curves(self, params: Array, t: Array, groups: np.ndarray) -> tuple[Array, Array]:
        relative, slots = self.layout.relative, self.layout.slots[:, groups]
        if relative:
            params = params.copy()
            params[relative[0]] += params[relative[1]]
        own = params[slots]
        mean, own_jacobian = self.curve.jacobian(own, t)
        jacobian = np.zeros((len(params), *mean.shape))
        jacobian[slots, np.arange(len(t))] = own_jacobian
        if relative:
            jacobian[relative[1]] += jacobian[relative[0]]
        return np.where(own[0] <= own[1], mean, np.nan), jacobian


def estimate_groups(readings: Readings, members: np.ndarray, layout: Layout, settings: Settings) -> Estimate:
    # First, each group as a problem of its own, in common units.
    belongs = members[:, None] == np.arange(layout.slots.shape[1])
    pooled, together = curve_problem(readings, settings)
    separately = replace(
        readings, y=readings.y.repeat(belongs.shape[1], 1), weights=readings.weights * belongs
    )
    pooled, apart = curve_problem(separately, settings, pooled.units)

    group, point = np.nonzero(apart.weights.T)
    scatter = np.broadcast_to(pooled.scatter, apart.y.shape)[point, group, None]
    t, y, weights = apart.t[point], apart.y[point, group, None], apart.weights[point, group, None]
    count, within = pooled.count.sum(keepdims=True), np.sum(pooled.within)
    pooled = replace(pooled, t=t, y=y, weights=weights, count=count, scatter=scatter, within=within)
    owners = layout.owners
    problem = GroupsProblem(
        t=t,
        y=y,
        weights=weights,
        noise=readings.noise,
        low=apart.low[owners],
        high=apart.high[owners],
        typical=np.ones((len(owners), 1)),
        curve=settings.curve,
        layout=layout,
        members=group[:, None],
    )
    kinds = [settings.curve.parameters[owner] for owner in owners]
    starts = _starts(together, apart, layout)
    result = estimate_model(pooled, problem, kinds, settings.box[:, owners], starts, settings.independent)
    far = abs(result.best.params) > OUT_OF_SIGHT
    for group_slots in layout.slots.T:  # a plateau that has receded takes its center with it
        far[group_slots[3]] |= far[group_slots[:2]].any()
    result.rule_out(far & (owners != 2)[:, None], "undetermined")
    return result


def _starts(together: CurveProblem, apart: CurveProblem, layout: Layout) -> Array:
    """Hold the common parameters at likely values, and search for the rest in each group."""
    common = layout.slots[:, :1] == layout.slots[:, -1:]
    alone = search(apart, 1e-8).params
    starts = []
    for likely in (search(together, 1e-8).params, np.median(alone, 1, keepdims=True), *alone.T[:4, :, None]):
        held = replace(
            apart, low=np.where(common, likely, apart.low), high=np.where(common, likely, apart.high)
        )
        params = search(held, 1e-8).params
        gentle = params.copy()  # a step has no gradient to follow
        gentle[2], gentle[3] = params[2].clip(-10, 10), params[3].clip(-2, 2)
        for each in (params, gentle):
            starts.append(np.zeros(layout.slots.max() + 1))
            starts[-1][layout.slots] = each
    return np.transpose(starts)


def one_group(estimate: Estimate, number: int) -> Estimate:
    """One group's curve and readings, with the noise level that was learnt from all of the groups."""
    joint, errors, verdict = estimate.problem, estimate.errors, estimate.verdict
    assert isinstance(joint, GroupsProblem)
    rows, slots = joint.members[:, 0] == number, joint.layout.slots[:, number]
    problem = CurveProblem(
        t=joint.t[rows],
        y=joint.y[rows],
        weights=joint.weights[rows],
        noise=joint.noise,
        low=joint.low[slots],
        high=joint.high[slots],
        curve=joint.curve,
    )
    params, mean, block = estimate.best.params[slots], estimate.mean[rows], np.ix_(slots, slots)
    return Estimate(
        joint.curve.parameters,
        estimate.box[:, slots],
        estimate.pooled,
        problem,
        Best(params, problem.cost(mean), np.array([-1]), params),
        mean,
        Verdict(verdict.status, verdict.values[slots], verdict.needed[slots]),
        replace(
            errors,
            unit_covariance=errors.unit_covariance[block],
            covariance=errors.covariance[block],
            collinear=errors.collinear[slots],
        ),
    )


def difference(estimate: Estimate, slot: int, reference: int, independent: bool) -> Estimate:
    """The same fit, with one parameter measured from another, so that the difference can be profiled."""
    problem, start, box = estimate.problem, estimate.best.params.copy(), estimate.box.copy()
    assert isinstance(problem, GroupsProblem)
    low, high = problem.low.copy(), problem.high.copy()
    start[slot] -= start[reference]
    low[slot], high[slot], box[:, slot] = -np.inf, np.inf, (-np.inf, np.inf)
    problem = replace(problem, low=low, high=high, layout=replace(problem.layout, relative=(slot, reference)))
    return estimate_model(estimate.pooled, problem, estimate.kinds, box, start, independent)


def recentered(estimate: Estimate, level: float, independent: bool) -> Estimate:
    """The same fit, with each center moved to where its curve has this level. That makes it an ECp."""
    problem, start = estimate.problem, estimate.best.params.copy()
    assert isinstance(problem, GroupsProblem)
    rates, centers, *shapes = problem.layout.slots[2:]
    if centers[0] == centers[-1] or np.isfinite([problem.low[centers], problem.high[centers]]).any():
        raise InputError(
            "With shared parameters, an ECp's interval needs centers that are separate and unbounded."
        )
    place = problem.curve.inverse(np.full((len(centers), 1), level), [start[slots] for slots in shapes])
    start[centers] += place / start[rates]
    problem = replace(problem, curve=Recentered(problem.curve.g, level=level))
    return estimate_model(estimate.pooled, problem, estimate.kinds, estimate.box, start, independent)
