"""From the readings of several groups to their joint fit, and back to each group's part of it."""

from dataclasses import replace

import numpy as np

from ..curves import CENTER, PLATEAUS, RATE
from ..kernels import Array
from .curve_problem import CurveProblem
from .estimate import Estimate, Settings, curve_problem
from .groups_problem import GroupsProblem, Layout, side_by_side
from .model_problem import estimate_model
from .readings import Pooled, Readings
from .refits import Part
from .robust import ROUGH_TOLERANCE
from .search import Best, search
from .standard_errors import allow_for_subjects
from .trend import is_flat
from .turning import find_turn
from .verdict import FLAT, OK, OUT_OF_SIGHT, Verdict

MOST_LEADERS = 4  # so many groups each get to propose the common parameters
GENTLE = 10.0  # a scaled rate at which a curve is still smooth, and rises over a fifth of the data's range


def estimate_groups(
    readings: Readings, members: np.ndarray, layout: Layout, settings: Settings, subjects: np.ndarray | None
) -> Estimate:
    """`members` gives the number of each reading's group, and `subjects` that of its subject, if any."""
    if subjects is not None:  # their errors allow for any scatter, so there is nothing else to look for
        readings, settings = readings.taken_as_named(), replace(settings, independent=True)

    # The readings as one problem, which settles the units, and then as a problem for each group.
    pooled, together = curve_problem(readings, settings)
    belongs = members[:, None] == np.arange(layout.slots.shape[1])
    separately = replace(
        readings, y=readings.y.repeat(belongs.shape[1], 1), weights=readings.weights * belongs
    )
    each_pooled, apart = curve_problem(separately, settings, pooled.units)

    pooled, problem = _joined(each_pooled, apart, layout)
    kinds = [settings.curve.parameters[owner] for owner in layout.owners]
    starts = _starts(together, apart, layout)
    result = estimate_model(
        pooled, problem, kinds, settings.box[:, layout.owners], starts, settings.independent
    )

    _judge_each(result, each_pooled, apart, layout)
    if subjects is not None:
        mean, jacobian = at_readings(result, readings, members)
        root = pooled.root_weights(readings, mean)
        misses = pooled.units.scaled("lower", readings.y[:, 0]) - mean
        allow_for_subjects(result.errors, root * jacobian, root * misses, subjects)
    return result


def _judge_each(result: Estimate, pooled: Pooled, apart: CurveProblem, layout: Layout) -> None:
    """Rule out the parameters of any group that has no S-curve of its own."""
    params, slots = result.best.params[layout.slots, 0], layout.slots
    is_own = ~layout.common[:, None]

    def rule_out(which: np.ndarray, status: str) -> None:
        result.rule_out(np.isin(np.arange(len(result.kinds)), slots[which])[:, None], status)

    result.turn = find_turn(pooled, apart)
    if result.turn.direction.any():
        result.verdict.status[:] = OK  # this is the graver news
        rule_out(is_own & (result.turn.direction != 0), "not S-shaped")

    cost, free = apart.cost(apart.jacobian(params, apart.t)[0]), int(result.free[slots[:, 0]].sum())
    flat = is_flat(pooled, apart, cost, result.errors, free, result.verdict.status)
    if flat.all() and not result.turn.direction.any():
        result.overrule(np.array([True]), FLAT)
    rule_out(is_own & flat, "undetermined")

    far = abs(params) > OUT_OF_SIGHT
    far[RATE] = False
    far[CENTER] |= far[PLATEAUS].any(0)  # a plateau that has receded takes its center with it
    rule_out(far, "undetermined")


def at_readings(estimate: Estimate, readings: Readings, members: np.ndarray) -> tuple[Array, Array]:
    """In scaled units: its group's curve at each reading (m,), and the Jacobian (P, m)."""
    assert isinstance(estimate.problem, GroupsProblem)
    t = estimate.pooled.units.scaled("center", readings.x)[:, None]
    mean, jacobian = estimate.problem.at(estimate.best.params, t, members)
    return mean[:, 0], jacobian[:, :, 0]


def _joined(pooled: Pooled, apart: CurveProblem, layout: Layout) -> tuple[Pooled, GroupsProblem]:
    """Keep only the points that each group has, and put the groups end to end."""
    group, point = np.nonzero(apart.weights.T)
    t, y, weights = apart.t[point], apart.y[point, group, None], apart.weights[point, group, None]
    scatter = np.broadcast_to(pooled.scatter, apart.y.shape)[point, group, None]
    count, within = pooled.count.sum(keepdims=True), np.sum(pooled.within)
    pooled = replace(pooled, t=t, y=y, weights=weights, count=count, scatter=scatter, within=within)
    pooled = replace(pooled, sizes=pooled.sizes[point, group, None])

    return pooled, GroupsProblem(
        t=t,
        y=y,
        weights=weights,
        noise=apart.noise,
        low=apart.low[layout.owners],
        high=apart.high[layout.owners],
        layout=layout,
        members=group[:, None],
        apart=side_by_side(apart, t, y, weights, group),
    )


def _starts(together: CurveProblem, apart: CurveProblem, layout: Layout) -> Array:
    """Hold the common parameters at likely values, and search for the rest in each group."""
    common, alone = layout.common[:, None], search(apart, ROUGH_TOLERANCE).params
    proposals = search(together, ROUGH_TOLERANCE).params, np.median(alone, 1, keepdims=True)
    starts = []
    for likely in (*proposals, *alone.T[:MOST_LEADERS, :, None]):
        held = replace(
            apart, low=np.where(common, likely, apart.low), high=np.where(common, likely, apart.high)
        )
        params = search(held, ROUGH_TOLERANCE).params
        gentle = params.copy()  # a step has no gradient to follow
        gentle[RATE], gentle[CENTER] = params[RATE].clip(-GENTLE, GENTLE), params[CENTER].clip(-2, 2)
        for each in (params, gentle):
            starts.append(np.zeros(layout.slots.max() + 1))
            starts[-1][layout.slots] = each
    return np.transpose(starts)


def one_group(estimate: Estimate, number: int) -> Estimate:
    """One group's curve and readings, with the noise level that was learnt from all of the groups."""
    joint, errors, verdict = estimate.problem, estimate.errors, estimate.verdict
    assert isinstance(joint, GroupsProblem)
    rows, slots = joint.members[:, 0] == number, joint.layout.slots[:, number]
    problem = replace(joint.apart, t=joint.t[rows], y=joint.y[rows], weights=joint.weights[rows])
    params, mean = estimate.best.params[slots], estimate.mean[rows]
    return Estimate(
        problem.curve.parameters,
        estimate.box[:, slots],
        estimate.pooled,
        problem,
        Best(params, problem.cost(mean), np.array([-1]), params),
        mean,
        Verdict(verdict.status, verdict.values[slots], verdict.needed[slots]),
        errors.part(slots),
    )


def parts(estimate: Estimate, numbers: list[int]) -> list[Part]:
    """The curves that a profile must take care over: these groups', and any that is not well determined."""
    joint = estimate.problem
    assert isinstance(joint, GroupsProblem)
    slots = joint.layout.slots
    doubtful = np.flatnonzero(~np.isfinite(estimate.verdict.values[slots, 0]).all(0)).tolist()
    result = []
    for number in dict.fromkeys([*numbers, *doubtful]):
        problem = one_group(estimate, number).problem
        assert isinstance(problem, CurveProblem)
        result.append(Part(problem, slots[:, number]))
    return result
