"""The evaluator gets known values right, and does not take its own errors for counterexamples."""

import mpmath
import pytest
import sympy as sp
from letters import K, N, P, Y, a, b, g, k, odds, over, p, r, same, sigma, t, verhulst, x, y
from sympy import Abs, Derivative, Eq, Integral, Limit, Rational, Subs, Sum, exp, log, oo, pi, sqrt
from witnesses import searched

from sigbook.proofs import keep, refute

KNOWN = [
    (Subs(Derivative(exp(2 * x), x, 4), x, 1), 16 * exp(2)),
    (Subs(Derivative(x**3 * y**2, x, y, x), (x, y), (2, 3)), 72),
    (Limit((1 + 1 / x) ** x, x, oo), sp.E),
    (Limit(exp(x) * (1 - sigma(x)), x, oo), 1),
    (Limit((1 - sp.cos(x)) / x**2, x, 0, "+-"), Rational(1, 2)),
    (Limit(Derivative(Abs(x), x), x, 0, "-"), -1),
    (Limit(sp.tanh(exp(x)), x, oo), 1),
    (Integral(exp(-(x**2)), (x, -oo, oo)), sqrt(pi)),
    (Integral(log(x), (x, 1, 0)), 1),
    (Integral(x * exp(x), (x, -oo, 0)), -1),
    (Sum(1 / k**2, (k, 1, oo)), pi**2 / 6),
    (Sum((-1) ** k / k, (k, 1, oo)), -log(2)),
    (sp.Product(1 + 1 / k, (k, 1, 9)), 10),
    (sp.Determinant(sp.Matrix([[1, 2, 3], [4, 5, 6], [7, 8, 10]])), -3),
]


@pytest.mark.parametrize(("expression", "value"), KNOWN, ids=str)
def test_a_known_value_passes_and_a_near_one_does_not(expression, value):
    search, found = searched(same(expression, value), [], attempts=1)
    assert search.is_witnessed and found is None
    _, found = searched(same(expression, value + Rational(1, 100)), [], attempts=1)
    assert float(found.values[0]) == pytest.approx(float(value), rel=1e-6)


TRUE_BUT_DELICATE = [
    (sigma(1000 * x) < 1, []),
    (keep(sp.erf(100 * x)) < 1, []),
    (sigma(-(x**4)) > 0, []),
    (same(Limit(exp(-200 - x), x, 0), exp(-200)), []),
    (same(Limit(1 / log(log(x)), x, oo), 0), []),
    (same(Limit(sp.tanh(1 / (a - b) - x), x, -oo), 1), []),
    (same(Integral(exp(-1000 * (x - 3) ** 2), (x, -oo, oo)), sqrt(pi / 1000)), []),
    (same(Integral(Abs(x), (x, -1, 2)), Rational(5, 2)), []),
    (same(keep(x), 0), Eq(x**2, 0)),
    (same(keep(x) * exp(x), y), Eq(Derivative((x - 1) * exp(x), x), y)),
    (same(Derivative(g(t) ** 2 + Derivative(g(t), t) ** 2, t), 0), Eq(Derivative(g(t), t, 2), -g(t))),
    (same(g(0), 0), Eq(g(-x), -g(x))),
    (same(odds, Subs(odds, t, 0) + r * t), [verhulst, P > 0, P < K]),
]


@pytest.mark.parametrize(("claim", "given"), TRUE_BUT_DELICATE, ids=range(len(TRUE_BUT_DELICATE)))
def test_rounding_is_not_taken_for_a_counterexample(claim, given):
    search, found = searched(claim, given)
    assert search.is_witnessed and found is None


@pytest.mark.parametrize(
    "given",
    [
        [p > Rational(4999, 10000), p < Rational(5001, 10000)],
        [p > y, y > 12345],
        [Eq(sigma(p), Rational(3, 4))],
        [Eq(p, exp(100 * x))],
        [Eq(over(Y[k]), 1), Y[k] > 0, N >= 8],
        [Eq(N, 2 * k + 37)],
    ],
    ids=str,
)
def test_a_witness_is_found_where_chance_would_not_find_one(given):
    assert searched(same(keep(p), p), given, attempts=80)[0].is_witnessed


@pytest.mark.parametrize("given", [[Eq(sp.tanh(30 * x), 1)], [sp.erf(30 * x) >= 1], [sp.sin(x) > 1]], ids=str)
def test_a_hypothesis_that_holds_only_by_rounding_has_no_witness(given):
    assert not searched(same(keep(x), x), given)[0].is_witnessed


def test_a_counterexample_gives_an_unknown_function_by_its_values():
    point = refute(Derivative(P, t, 2), r * (1 - P / K) * Derivative(P, t), given=verhulst).counterexample
    value, slope = (point[sp.Function(name)(point[t])] for name in ("P", "P'"))
    assert slope == point[r] * value * (1 - value / point[K])


def test_the_reader_s_precision_is_left_alone():
    with mpmath.workdps(5):
        assert searched(same(Derivative(sigma(x), x), sigma(x) * sigma(-x)), [])[1] is None
        assert mpmath.mp.dps == 5
