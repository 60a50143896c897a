"""A seeded generator of true claims, each with false ones that miss it narrowly.

A family draws its numbers and formulas at random. It returns a claim that is true by a rule of the textbook,
with its hypotheses, and then the slips that a student might make, each of which is false for every draw.
A slip is a relation under the same hypotheses, or a relation with other hypotheses.
"""

import random

import sympy as sp
from letters import (
    B,
    H,
    J,
    K,
    N,
    P,
    Q,
    S,
    T,
    W,
    Y,
    a,
    b,
    c,
    d,
    delta,
    e,
    g,
    i,
    j,
    k,
    n,
    over,
    p,
    r,
    s,
    same,
    sigma,
    t,
    t0,
    warm,
    x,
    y,
    z,
)
from sympy import (
    Abs,
    Derivative,
    Eq,
    Integral,
    Limit,
    Max,
    Min,
    Ne,
    Piecewise,
    Rational,
    Subs,
    Sum,
    exp,
    log,
    oo,
    sqrt,
)

from sigbook.proofs import define, keep

FAMILIES = []


def family(make):
    FAMILIES.append(make)
    return make


def size(rng):
    """A positive number other than 1."""
    return rng.choice(
        [Rational(1, 2), Rational(2, 3), Rational(3, 2), sp.Integer(2), sp.Integer(3), Rational(7, 5)]
    )


def number(rng):
    return rng.choice([1, -1]) * size(rng)


def curved(rng, of=x):
    """A smooth function that is defined everywhere, and is no straight line."""
    inner = number(rng) * of + number(rng)
    shapes = [exp(inner), inner**2, inner**3, sp.tanh(inner), sqrt(1 + inner**2), log(1 + inner**2)]
    return rng.choice([*shapes, 1 / (1 + exp(inner)), sp.erf(inner), sp.atan(inner), sp.sin(inner)])


@family
def chain_rule(rng):
    inner = curved(rng)
    name = define("u", inner)
    slope = Derivative(sigma(name), x)
    right = sigma.prime(name) * inner.diff(x)
    return (
        same(slope, right),
        [],
        [same(slope, sigma.prime(name)), same(slope, sigma.prime(x) * inner.diff(x))],
    )


@family
def derivative_by_a_name(rng):
    name, power = define("u", number(rng) * x + a), rng.choice([2, 3, 4])
    slope = Derivative(name**power, name)
    slips = [
        same(slope, power * name**power),
        same(Derivative(name**power + x, name), power * name ** (power - 1)),
    ]
    return same(slope, power * name ** (power - 1)), [], slips


@family
def tied_letter(rng):
    body = curved(rng)
    ties = [Eq(y, body), Eq(body, y), Eq(y - body, 0), [Eq(y, 2 * c), Eq(c, body)]]
    slips = [
        (same(Derivative(x * y, x), y), rng.choice(ties)),
        (same(Subs(x + y, x, 0), y), rng.choice(ties)),
    ]
    slips += [
        (same(Integral(y, (x, 0, 1)), y), rng.choice(ties)),
        (same(Limit(y, x, 1), y), rng.choice(ties)),
    ]
    named = define("y", body)
    return same(Derivative(x * named, x), named + x * body.diff(x)), [], slips


@family
def shared_name(rng):
    body, twin = curved(rng), sp.Symbol("x", **{rng.choice(["positive", "integer", "nonzero"]): True})
    slips = [same(Derivative(body, twin), 0), same(Derivative(define("y", body), y), 0)]
    slips += [same(define("w", body) + define("w", -body), 0)]
    return same(Derivative(body, y), 0), [], slips


@family
def roots_and_logarithms(rng):
    shift = number(rng)
    left, right = rng.choice(
        [
            (sqrt(keep(x - shift) ** 2), x - shift),
            (log(keep(x - shift) ** 2), 2 * log(x - shift)),
            (keep(Abs(x - shift)), x - shift),
            (log(keep(x - shift) / (x - shift + 1) ** 2), log(x - shift) - 2 * log(x - shift + 1)),
        ]
    )
    return same(left, right), x > shift, [(same(left, right), []), (same(left, right), x < shift - 1)]


@family
def logarithm_to_a_base(rng):
    base, power = rng.choice([2, 3, 10]), rng.choice([2, 3])
    left = log(r**power, base, evaluate=False)
    return same(left, power * log(r) / log(base)), [], [same(left, power * log(r))]


@family
def inequality(rng):
    scale, shift = size(rng), number(rng)
    left, right = rng.choice(
        [
            (keep(exp(scale * (x - shift))), 1 + scale * (x - shift)),
            (keep(scale) / 4, scale * sigma.prime(x - shift)),
            (keep(x**2) + shift**2, 2 * shift * x),
        ]
    )
    return (
        left >= right,
        [],
        [left > right, left >= right + Rational(1, 10**6), left <= right, Ne(left, right)],
    )


@family
def interval(rng):
    low, width = number(rng), size(rng)
    claim = keep(p - low) * (low + width - p) > 0
    slips = [(claim, [p >= low, p < low + width]), (claim, p > low), (claim, [p > low, p < low])]
    return claim, [p > low, p < low + width], slips


@family
def equation_as_hypothesis(rng):
    root, factor = number(rng), number(rng)
    given = Eq(a * factor * x, a * factor * root)
    return same(x, root), [given, Ne(a, 0)], [(same(x, root), given), (same(x, root), Eq(x**2, root**2))]


@family
def cases(rng):
    edge, pieces = number(rng), [curved(rng) + 5 * place * x for place in (1, 2, 3)]
    function = Piecewise((pieces[0], x < edge), (pieces[1], x <= edge + 1), (pieces[2], True))
    regions = [[x < edge], [x > edge, x < edge + 1], [x > edge + 1]]
    here = rng.randrange(3)
    claims = [same(Derivative(function, x), piece.diff(x)) for piece in pieces]
    return claims[here], regions[here], [*claims[:here], *claims[here + 1 :], (claims[here], [])]


@family
def joined_cases(rng):
    edge, bend = number(rng), size(rng)
    smooth = Piecewise((bend * (x - edge) ** 2 + x, x > edge), (x, True))
    slope = 1 + 2 * bend * Max(0, x - edge)
    jump, corner = smooth + sp.Heaviside(x - edge), smooth + Min(x, edge)
    slips = [
        same(Derivative(jump, x), slope),
        same(Derivative(corner, x), slope + Piecewise((1, x < edge), (0, True))),
    ]
    return same(Derivative(smooth, x), slope), [], slips


@family
def peeled_sum(rng):
    extra, term = rng.choice([1, 2]), curved(rng, z[k]) * k ** rng.randrange(2)
    last = [term.subs(k, N + place) for place in range(extra + 2)]
    longer = Sum(term, (k, 1, N + extra))
    slips = [same(longer, over(term) + sum(last[:extra])), same(longer, over(term) + sum(last[1:]))]
    return same(longer, over(term) + sum(last[1 : extra + 1])), [], slips


@family
def shifted_sum(rng):
    shift, term = rng.choice([-1, 1, 2]), k ** rng.randrange(2) * curved(rng, z[k])
    moved = Sum(term, (k, 1 + shift, N + shift))
    return (
        same(moved, over(term.subs(k, k + shift))),
        [],
        [same(moved, over(term.subs(k, k - shift))), same(moved, over(term))],
    )


@family
def range_of_a_sum(rng):
    start, constant = rng.choice([3, 4, 7]), number(rng)
    claim = same(Sum(constant * k, (k, start, N)), constant * (N - start + 1) * (N + start) / 2)
    through_a_pole = same(
        over(1 / ((k - start) * (k - start + 1))), Rational(1, 1 - start) - 1 / (N - start + 1)
    )
    return claim, start <= N, [(claim, []), (through_a_pole, [])]


@family
def induction_step(rng):
    slope, offset = number(rng), number(rng)
    closed = sp.Lambda(s, slope * s * (s + 1) / 2 + offset * s)
    given = Eq(over(z[k], count=n), closed(n))
    rule, longer = Eq(z[k], slope * k + offset), over(z[k], count=n + 1)
    return (
        same(longer, closed(n + 1)),
        [given, rule],
        [same(longer, closed(n + 1) + slope), (same(longer, closed(n + 1)), given)],
    )


@family
def kronecker_delta(rng):
    term = curved(rng, z[k])
    claim = same(over(delta(j, k) * term), term.subs(k, j))
    return claim, j <= N, [(claim, []), (claim, j <= N + 1), same(claim.lhs, over(term))]


@family
def softmax_slope(rng):
    weight = number(rng)
    slope = Derivative(weight * log(S[i]), z[j])
    return (
        same(slope, weight * (delta(i, j) - S[j])),
        j <= N,
        [same(slope, weight * (delta(i, j) - S[i])), same(slope, weight * (1 - S[j]))],
    )


@family
def general_index(rng):
    level = size(rng)
    claim = over(Y[k]) > level * N
    return (
        claim,
        Y[k] > level,
        [(claim, [Y[j] > level, j <= N]), (claim, Y[k] >= level), (claim, [Y[k] > level, Ne(k, 1)])],
    )


@family
def defined_layer(rng):
    weight, enough = number(rng), rng.choice([1, 4, 6]) < N
    given = [Eq(Y[i], weight * over(W[i, j], j)), enough]
    return (
        same(over(Y[k]), weight * over(over(W[k, j], j))),
        given,
        [same(over(Y[k]), weight * N * over(W[j, j], j))],
    )


@family
def product(rng):
    power = size(rng)
    left = log(sp.Product(Q[k] ** power, (k, 1, N)))
    right = power * over(log(Q[k]))
    return same(left, right), Q[k] > 0, [same(left, power * log(over(Q[k]))), (same(left, right), Q[k] < 0)]


@family
def series(rng):
    start, scale = rng.randrange(3), size(rng)
    left, ratio = Sum(exp(-scale * k * x), (k, start, oo)), exp(-scale * x)
    claim = same(left, ratio**start / (1 - ratio))
    return claim, x > 0, [(claim, []), same(left, ratio ** (start + 1) / (1 - ratio))]


@family
def race(rng):
    rival = size(rng)
    one, other = rng.choice(
        [(exp(r * x), exp(rival * x)), (x**r, x**rival), (r**x, rival**x), (exp(r * x), exp(rival) ** x * x)]
    )
    claim = same(Limit(one / (one + other), x, oo), 1)
    return claim, r > rival, [(claim, []), (claim, r >= rival), same(claim.lhs, 0)]


@family
def vanishing_coefficient(rng):
    special = number(rng) * rng.choice([1, 37])
    gap = rng.choice([a - special, (a - special) ** 2, exp(a) - exp(special)])
    claim = rng.choice([same(Limit(x / (x + gap), x, 0), 0), same(Limit(gap * x / (gap * x + 1), x, oo), 1)])
    return claim, a > special, [(claim, []), (claim, a >= special)]


@family
def indeterminate_limit(rng):
    scale, side = number(rng), rng.choice(["+", "-", "+-"])
    body, value = rng.choice(
        [((exp(scale * a * x) - 1) / x, scale * a), ((1 + scale * a * x) ** (1 / x), exp(scale * a))]
    )
    unknown = same(Limit(g(x) / x, x, oo), 0)
    return (
        same(Limit(body, x, 0, side), value),
        [],
        [same(Limit(body, x, 0, side), value.subs(a, 1)), unknown],
    )


@family
def temperature(rng):
    if rng.random() < 0.5:
        hot = Limit(size(rng) * warm[j], T, oo)
        return same(hot, hot.args[0].args[0] / N), [], [same(hot, 0), same(hot, hot.args[0].args[0] / 2)]
    cold, wins = same(Limit(warm[j], T, 0), 1), [z[k] < z[j], Ne(k, j), j <= N]
    return cold, wins, [(cold, [z[k] <= z[j], j <= N]), (cold, wins[:2]), (cold, [z[i] < z[j], j <= N])]


@family
def definite_integral(rng):
    pole = number(rng)
    claim = same(Integral(1 / (s - pole) ** 2, (s, pole + 1, t)), 1 - 1 / (t - pole))
    return claim, t > pole + 1, [(claim, Ne(t, pole)), same(claim.lhs, 1 / (t - pole) - 1)]


@family
def improper_integral(rng):
    scale = size(rng)
    claim = same(Integral(exp(-scale * a * s), (s, 0, oo)), 1 / (scale * a))
    return claim, a > 0, [(claim, Ne(a, 0)), same(claim.lhs, 1 / a)]


@family
def antiderivative(rng):
    edge = size(rng)
    left = Integral(1 / (edge - x), x)
    return same(left, -log(edge - x)), x < edge, [same(left, log(edge - x)), same(left, -log(x - edge))]


@family
def substitution(rng):
    body, point = curved(rng), number(rng)
    left = Subs(Derivative(x * body, x), x, point)
    right = (x * body).diff(x).subs(x, point)
    return (
        same(left, right),
        [],
        [same(left, right + point), same(Subs(keep(x - point) / (x - point), x, point), 1)],
    )


@family
def law_of_growth(rng):
    power = rng.choice([1, 2])
    law = Eq(Derivative(P, t), r * P * (1 - (P / K) ** power))
    bend = Derivative(P, t, 2)
    claim = same(bend, r * (1 - (power + 1) * (P / K) ** power) * Derivative(P, t))
    vacuous = (same(Derivative(P, t, 3), number(rng)), [law, Eq(Derivative(P, t), 0), P > 0, P < K])
    return claim, law, [same(bend, r * (1 - (P / K) ** power) * Derivative(P, t)), vacuous]


@family
def one_moment(rng):
    slope, start = number(rng), number(rng)
    law = Eq(Derivative(g(t), t), slope)
    claim = same(g(t), g(start) + slope * (t - start))
    slips = [same(g(t), g(start) + slope * t), (claim, Eq(Subs(Derivative(g(t), t), t, t0), slope))]
    return claim, law, [*slips, (claim, [law, (t - start - 1) ** 2 > Rational(1, 4)])]


@family
def explicit_matrices(rng):
    one, other = (sp.ImmutableMatrix(2, 2, [a, number(rng), number(rng), letter]) for letter in (b, c))
    left = sp.MatMul(one, other)
    return same(left, one * other), [], [same(left, other * one), sp.Ge(left, one * other, evaluate=False)]


@family
def matrices_of_any_size(rng):
    scale, zero = number(rng), sp.ZeroMatrix(n, 1)
    if rng.random() < 0.5:
        left = sp.Transpose(sp.MatMul(scale * H, B + H))
        return same(left, scale * (B.T + H.T) * H.T), [], [same(left, scale * H.T * (B.T + H.T))]
    given = Eq(scale * J.T * J * d, J.T * e)
    claim = same(d, (J.T * J).I * J.T * e / scale)
    return claim, given, [same(d, (J.T * J).I * J.T * e), (same(d, zero), Eq(H * d, zero))]


@family
def declared_letter(rng):
    factor = size(rng)
    name = define("h", factor * sqrt(r**2), r)
    return (
        same(name(exp(x)), factor * exp(x)),
        [],
        [same(name(x), factor * x), same(name(-factor), -(factor**2))],
    )


def drawn(make, seed):
    """A true claim and its near misses, each as (relation, hypotheses)."""
    claim, given, slips = make(random.Random(f"{make.__name__} {seed}"))
    return (claim, given), [slip if isinstance(slip, tuple) else (slip, given) for slip in slips]
