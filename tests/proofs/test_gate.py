"""What the kit does not understand it refuses, in words that say what to write instead."""

import pytest
import sympy as sp
from letters import (
    H,
    K,
    N,
    P,
    Y,
    a,
    b,
    c,
    delta,
    g,
    h,
    i,
    j,
    k,
    n,
    over,
    r,
    same,
    sigma,
    t,
    u,
    verhulst,
    x,
    xi,
    y,
    z,
)
from sympy import Abs, Derivative, Eq, Integral, Limit, Ne, Rational, Subs, Sum, exp, oo

from sigbook.proofs import ProofError, Undecided, decide, define, derive, keep, prove

NAMES, TIE, OUTSIDE = "rename one", "define\\(.*Subs\\(", "Define it with a symbol that is only real"
REFUSED = [
    (same(Derivative(over(z[k]), sp.Symbol("z_1")), 0), [], NAMES),
    (same(Derivative(sp.Symbol("z_i") ** 2, z[i]), 0), [], NAMES),
    (same(Derivative(z[1], sp.IndexedBase("z", positive=True)[1]), 0), [], NAMES),
    (same(Derivative(g(x), sp.Symbol("g")), 0), [], NAMES),
    (same(Derivative(sp.Dummy("x"), x), 0), [], NAMES),
    (same(Derivative(define(r"\alpha", x), sp.Symbol("alpha")), 0), [], NAMES),
    (same(Derivative(u, sp.Symbol("x", positive=True)), 0), [], NAMES),
    (same(Derivative(exp(x), sp.Symbol("e")), 0), [], NAMES),
    (same(Derivative(delta(i, j), sp.IndexedBase("delta")[i, j]), 0), [], NAMES),
    (keep(x) > 0, sp.Symbol("x", integer=True) > 0, NAMES),
    (same(Derivative(y, x), 0), Eq(x, 2 * y), TIE),
    (same(Derivative(x**2 + y**2, x), 0), Eq(x**2 + y**2, 1), TIE),
    (same(Derivative(x**2 + y**2, x), 2 * x), Eq(x**2 + y**2, 1), TIE),
    (same(Derivative(y * t, t), y), Eq(P, y), TIE),
    (same(Derivative(y, t), 0), Eq(y, Derivative(P, t)), TIE),
    (same(Derivative(y, z[j]), 0), Eq(y, over(z[k])), TIE),
    (same(Derivative(Y[i], z[i]), 0), Eq(Y[k], exp(z[k])), TIE),
    (same(over(c), N * c), Eq(c, k**2), TIE),
    (same(Derivative((y - g(x)) ** 2, b), 0), Eq(g(x), a + b * x), TIE),
    (same(Derivative(g(t), r), t * exp(r * t)), Eq(g(t), exp(r * t)), "ties g to r"),
    (same(Derivative(P, r), 0), verhulst, "ties P to r"),
    (same(Derivative(z[k + 1], z[k]), 0), Eq(z[k + 1], r * z[k]), TIE),
    (same(Derivative(z[2], z[1]), 2 * z[1]), Eq(z[2], z[1] ** 2), TIE),
    (same(Derivative(g(t), h(t)), 0), Eq(g(t), h(t) ** 2), "ties g to h"),
    (same(Derivative(x * y, x), 1 - x), Eq(x, 1 - y), TIE),
    (same(Derivative(x * y, x), 1 / x), Eq(x * y, 1), TIE),
    (same(Derivative(P, t, 2), 0), [Eq(Derivative(P, t), c), Eq(c, r * P)], "ties c to t"),
    (same(Limit(y / x, x, 0), oo), [y > 0, y < x], TIE),
    (same(over(sp.Symbol("x_i"), i), N * sp.Symbol("x_i")), [], "IndexedBase"),
    (same(Sum(define("c", Abs(k)), (k, -1, 1)), 0), [], OUTSIDE),
    (same(Derivative(g(x), x), 1), [Eq(g(x), x), x >= 0, x <= 0], "No values were found"),
    (over(Y[k]) > 0, [Y[k] > 0, k <= N], "just one k"),
    (same(g(0), 0), Eq(g(x + y), g(x) + g(y)), "just one x"),
    (same(Derivative(exp(x), (x, n)), exp(x)), [], "must be a number"),
    (same(Derivative(x, u), 0), [], "in terms of u alone"),
    (same(Limit(z[n] / n, n, oo), 0), [], "Put its formula in"),
    (same(Limit(define("g", g(x), x).prime(t), t, oo), 0), [], "Put its formula in"),
    (same(Limit(over(1 / k**2), N, oo), 2), [], "Sum up to oo"),
    (same(Limit(x / (x + (a - 77) ** 2 - 1), x, 0), 0), Ne(a, 78), "may depend on the values of a"),
    (same(Limit(sp.sin(x), x, oo), Limit(sp.sin(x), x, oo)), [], "may not exist"),
    (same(Integral(x, (x, -oo, oo)), 0), [], "may not exist"),
    (same(Integral(g(x), (x, 0, oo)), 1), [], "finite ends"),
    (same(Integral(1 / (x - a) ** 2, (x, 0, 1)), 1 / (a * (a - 1))), [], "may hold a pole"),
    (same(sp.Product(r, (k, 3, N)), r ** (N - 2)), [], "may run backwards"),
    (same(Sum(1, (k, 1, r)), r), [], "whole numbers"),
    (same(Sum(1, (k, j, i), (i, 1, N)), Sum(i - j + 1, (i, 1, N))), j <= N, "may run backwards"),
    (same(keep(Integral(x, x)) + 1, x**2 / 2 + 1), [], "Give it ends"),
    (sp.Gt(H, H, evaluate=False), [], "entries one by one"),
    (same(keep(sp.I) ** 2, -1), [], "real"),
    (same(sp.besselj(0, keep(x)), 1), [], "does not know besselj"),
    (keep(sp.Symbol("w", irrational=True)) ** 2 > 0, [], "put the rest in given="),
    (same(define("h", Abs(n), index=n)[-1], -1), [], OUTSIDE),
    (same(Subs(define("h", Abs(xi)), xi, -1), -1), [], OUTSIDE),
    (same(Limit(define("h", Abs(xi), xi)(x), x, -oo), -oo), [], OUTSIDE),
]
LET_THROUGH = [
    (same(Derivative(sp.Symbol("x") ** 2, x), 2 * x), []),
    (same(define("u", a + b * x) - u, 0), []),
    (same(P, sp.Function("P")(t)), []),
    (same(Derivative(a * x**2 + b * x, x), 0), [Eq(x, -b / (2 * a)), a > 0]),
    (same(Derivative(sigma(u), x), b / 4), Eq(u, 0)),
    (same(Derivative(P / K, t), r * P / K * (1 - P / K)), verhulst),
    (same(Derivative(x**2, x), 2 * x), Eq(y, x**2)),
    (same(over(z[k]), Sum(z[k], (k, 1, N - 1)) + z[N]), []),
    (Sum(z[k], (k, 1, i), (i, 1, N)) > 0, z[k] > 0),
    (same(Sum(x**k / sp.factorial(k), (k, 0, oo)), exp(x)), []),
    (same(define("h", Abs(xi), xi)(1 - x), 1 - x), x < Rational(1, 2)),
]


@pytest.mark.parametrize(("claim", "given", "advice"), REFUSED, ids=range(len(REFUSED)))
def test_it_is_refused_with_advice(claim, given, advice):
    with pytest.raises(Undecided, match=advice):
        prove(claim, given=given)
    assert decide(claim, given).status == "undecided"


@pytest.mark.parametrize(("claim", "given"), LET_THROUGH, ids=range(len(LET_THROUGH)))
def test_what_only_resembles_a_fault_is_proved(claim, given):
    assert prove(claim, given=given)


def test_names_are_compared_across_the_lines_of_a_chain():
    with pytest.raises(Undecided, match=NAMES):
        derive(define("w", x) - x, (0, "cancel"), (define("w", y) - y, "put back"))


@pytest.mark.parametrize(
    ("start", "first", "second", "given"),
    [
        (Eq(P, K / 2), Eq(t * P, t * K / 2), Eq(P + t * Derivative(P, t), K / 2), []),
        (verhulst, Eq(Derivative(P, t), r * K / 4), Eq(Derivative(P, t, 3), 0), Eq(P, K / 2)),
    ],
)
def test_a_line_about_one_moment_cannot_be_differentiated(start, first, second, given):
    assert derive(start, (first, "at that moment"), given=given)
    with pytest.raises(ProofError, match="Step 2"):
        derive(start, (first, "at that moment"), (second, "differentiate"), given=given)
