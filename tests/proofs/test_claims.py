"""The proof kit proves true claims, and never proves false ones."""

import itertools
import random
import sys

import mpmath
import pytest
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
    X,
    Y,
    a,
    b,
    beta,
    c,
    d,
    delta,
    e,
    f,
    i,
    j,
    k,
    m,
    n,
    odds,
    over,
    p,
    r,
    s,
    same,
    sigma,
    t,
    t0,
    u,
    v,
    verhulst,
    warm,
    x,
    xi,
    y,
    z,
)
from sympy import Abs, Derivative, Eq, Integral, Limit, Ne, Rational, Subs, Sum, exp, log, oo, sqrt, tanh
from witnesses import searched, the_prover_accepts

from sigbook.proofs import (
    ProofError,
    Refuted,
    Undecided,
    check_derivative,
    decide,
    define,
    derive,
    keep,
    prove,
    prover,
    refute,
    time_limit,
    unfold,
)
from sigbook.proofs.quantifiers import relations

Phi = define(r"\Phi", (1 + sp.erf(x / sqrt(2))) / 2, x)
richards = define("g", (1 + xi * exp(-x)) ** (-1 / xi), x)
loss = -over(Y[k] * log(S[k]))
chance = define("p", sigma(over(X[i, j] * beta[j], j, n)), index=i)
log_loss = -over(Y[i] * log(chance[i]) + (1 - Y[i]) * log(1 - chance[i]), i, m)
hessian = define("H", over(chance[i] * (1 - chance[i]) * X[i, j] * X[i, k], i, m), index=(j, k))
squares = over(chance[i] * (1 - chance[i]) * over(X[i, j] * v[j], j, n) ** 2, i, m)
huber = sp.Piecewise((x**2 / 2, Abs(x) <= 1), (Abs(x) - Rational(1, 2), True))

TRUE = {
    "radical": (same(f.prime(x), (1 + x**2) ** Rational(-3, 2)), []),
    "range of a radical": ([f(x) > -1, f(x) < 1], []),
    "tanh": (same(tanh(x), 2 * sigma(2 * x) - 1), []),
    "logit": (same(sigma(log(p / (1 - p))), p), [p > 0, p < 1]),
    "softplus by cases": (same(log(1 + exp(x)), sp.Max(x, 0) + log(1 + exp(-Abs(x)))), []),
    "probit": ([same(Phi(-x), 1 - Phi(x)), Phi(x) > 0, Phi(x) < 1], []),
    "symbolic power": (same(richards.prime(x), richards(x) * (1 - richards(x) ** xi) / xi), []),
    "decimal": (same(sigma.prime(0), 0.25), []),
    "derivative by a name": (same(Derivative(sigma(u), u), sigma.prime(u)), []),
    "substitution for a name": (same(Subs(sigma(u), u, 0), Rational(1, 2)), []),
    "steepest slope": (sigma.prime(x) <= Rational(1, 4), []),
    "monotone": (sigma(a) < sigma(b), a < b),
    "tangent of log": (log(x) <= x - 1, x > 0),
    "closed interval": (p * (1 - p) >= 0, [p >= 0, p <= 1]),
    "product": (a * b * c < 0, [a * b > 0, c < 0]),
    "overharvest": (r * p * (1 - p / K) < c, c > r * K / 4),
    "corner avoided": (same(Derivative(Abs(x), x), sp.sign(x)), Ne(x, 0)),
    "softmax Jacobian": (same(Derivative(S[i], z[j]), S[i] * (delta(i, j) - S[j])), j <= N),
    "softmax diagonal": (same(Derivative(S[i], z[j]), S[i] * (1 - S[i])), [Eq(i, j), j <= N]),
    "softmax total": (same(over(S[k]), 1), []),
    "softmax range": ([S[i] > 0, S[i] < 1], [i <= N, N >= 2]),
    "cross-entropy": (same(Derivative(loss, z[j]), S[j] - Y[j]), [j <= N, Eq(over(Y[k]), 1)]),
    "Hessian": (same(Derivative(log_loss, beta[j], beta[k]), hessian[j, k]), [j <= n, k <= n]),
    "sum of squares": (
        [same(over(over(v[j] * hessian[j, k] * v[k], j, n), k, n), squares), squares >= 0],
        [],
    ),
    "Gibbs": (over(Y[k] * log(Q[k] / Y[k])) <= over(Q[k] - Y[k]), [Y[k] > 0, Q[k] > 0]),
    "likelihood": (same(log(sp.Product(Q[k] ** Y[k], (k, 1, N))), over(Y[k] * log(Q[k]))), Q[k] > 0),
    "largest term": (log(over(exp(z[k]))) <= c + log(N), z[k] <= c),
    "arithmetic series": (same(over(k), N * (N + 1) / 2), []),
    "geometric series": (same(Sum(exp(-k * x), (k, 1, oo)), 1 / (exp(x) - 1)), x > 0),
    "Gompertz limit": (same(Limit(richards(x), xi, 0), exp(-exp(-x))), []),
    "infinite limit": (same(Limit(1 / x, x, 0, "-"), -oo), []),
    "limit with a sign": (same(Limit(sigma(b * x), b, oo), 1), x > 0),
    "Gumbel integral": (same(Integral(exp(-t) * exp(-K * exp(-t)), (t, -oo, oo)), 1 / K), []),
    "antiderivative": (same(Integral(sigma(x), x), log(1 + exp(x))), []),
    "Bernoulli": (same(Derivative(1 / P, t), r / K - r / P), verhulst),
    "acceleration": (same(Derivative(P, t, 2), r * (1 - 2 * P / K) * Derivative(P, t)), verhulst),
    "one moment": (same(Derivative(P, t), r * K / 4), [verhulst, Eq(P, K / 2)]),
    "separation": (same(odds, Subs(odds, t, 0) + r * t), [verhulst, P > 0, P < K]),
    "undoing exp": (same(x, 0), Eq(sigma(x), Rational(1, 2))),
    "explicit matrix": (same(Derivative(sp.Matrix([x**2, u]), x), sp.Matrix([2 * x, b])), []),
    "normal equations": (same(d, (J.T * J).I * J.T * e), same(J.T * J * d, J.T * e)),
    "delta by cases": (same(delta(i, j), sp.Piecewise((1, Eq(i, j)), (0, True))), []),
    "Huber's slope": (same(Derivative(huber, x), sp.Max(-1, sp.Min(1, x))), []),
    "squared ReLU": (same(Derivative(sp.Max(0, x) ** 2, x), 2 * sp.Max(0, x)), []),
    "slope of the leak": (same(Derivative(sp.Piecewise((x, x > 0), (a * x, True)), a), sp.Min(x, 0)), []),
    "first term": (same(over(z[k]), z[1] + Sum(z[k], (k, 2, N))), []),
    "two stretches": (same(over(z[k]), over(z[k], count=j) + Sum(z[k], (k, j + 1, N))), j <= N),
    "telescope": (same(over(z[k + 1] - z[k]), z[N + 1] - z[1]), []),
    "backwards": (same(over(z[N + 1 - k]), over(z[k])), []),
    "powers from 0": (same(Sum(x**k, (k, 0, N - 1)), over(x ** (k - 1))), []),
    "running mean": (
        same(over(z[k], count=n + 1) / (n + 1), c + (z[n + 1] - c) / (n + 1)),
        Eq(c, over(z[k], count=n) / n),
    ),
    "Bernoulli's step": ((1 + x) ** (n + 1) >= 1 + (n + 1) * x, [(1 + x) ** n >= 1 + n * x, x > -1]),
    "step in a bound": (over(1 / k**2, count=n + 1) <= 2 - 1 / (n + 1), over(1 / k**2, count=n) <= 2 - 1 / n),
    "recurrence": (same(z[n + 2], 4 * z[n]), Eq(z[k + 1], 2 * z[k])),
    "cold loser": (same(Limit(warm[i], T, 0), 0), [z[i] < z[j], j <= N]),
    "cold tie": (same(Limit(exp(a / T) / sum(exp(w / T) for w in (a, b, c)), T, 0), 0.5), [Eq(a, b), a > c]),
    "cold log-sum-exp": (
        same(Limit(T * log(over(exp(z[k] / T))), T, 0), z[j]),
        [z[k] < z[j], Ne(k, j), j <= N],
    ),
    "hot entropy": (same(Limit(-over(warm[i] * log(warm[i]), i), T, oo), log(N)), []),
    "cancelling roots": (same(Limit(sqrt(x**2 + a * x) - x, x, oo), a / 2), []),
    "second order": (same(Limit((exp(a * x) - 1 - a * x) / x**2, x, 0, "+-"), a**2 / 2), []),
    "at the bend": (
        same(Subs(P, t, t0), K / 2),
        [verhulst, Eq(Subs(Derivative(P, t, 2), t, t0), 0), P > 0, P < K],
    ),
    "series inside its radius": (same(Sum(x**k, (k, 0, oo)), 1 / (1 - x)), Abs(x) < 1),
    "softplus to ReLU": (same(Limit(T * log(1 + exp(x / T)), T, 0), sp.Max(0, x)), []),
    "sigmoid to step": (same(Limit(sigma(x / T), T, 0), sp.Heaviside(x)), []),
    "soft maximum": (same(Limit(T * log(exp(a / T) + exp(b / T)), T, 0), sp.Max(a, b)), []),
    "step from 4": (2 ** (N + 1) >= (N + 1) ** 2, [2**N >= N**2, N >= 4]),
    "recurrence from 0": (same(Y[1], r * Y[0]), Eq(Y[k + 1], r * Y[k])),
    "lasso": (same(Derivative(over(Abs(z[k])), z[j]), sp.sign(z[j])), [j <= N, Ne(z[j], 0)]),
    "squared hinges": (same(Derivative(over(sp.Max(0, z[k]) ** 2), z[j]), 2 * sp.Max(0, z[j])), j <= N),
    "inverse of a product": (same(sp.Inverse(sp.MatMul(H, B)), sp.MatMul(B.I, H.I)), []),
    "cancelled inverse": (same(d, B * d), same(sp.MatMul(H.I, H, d), sp.MatMul(H.I, H, B, d))),
    "quadratic form": (same(e.T * J * d, d.T * J.T * e), []),
}

# Each of these is false, most of them only just.
FALSE = {
    "root of a square": (same(sqrt(keep(x) ** 2), x), []),
    "root of a product": (same(sqrt(a * b), sqrt(a) * sqrt(b)), []),
    "root of a reciprocal": (same(sqrt(1 / x), 1 / sqrt(x)), []),
    "log of a product": (same(log(a * b), log(a) + log(b)), []),
    "log of a square": (same(log(x**2), 2 * log(x)), []),
    "power of a power": (same((x**2) ** xi, x ** (2 * xi)), []),
    "power of a product": (same((a * b) ** xi, a**xi * b**xi), []),
    "below rounding": (same(sigma(x) + exp(-1000), sigma(x)), []),
    "rounded decimal": (same(Rational(1, 3), 1 / 3), []),
    "fails far out": (exp(x / 1000) < 1000 + x**2, []),
    "fails in a sliver": ((x - Rational(7, 13)) ** 2 > Rational(1, 10**12), []),
    "strict at the peak": (sigma.prime(x) < Rational(1, 4), []),
    "strict tangent": (log(x) < x - 1, x > 0),
    "strict at an end": (p * (1 - p) > 0, [p > 0, p <= 1]),
    "sign of a factor": (a > 0, a * b > 0),
    "dividing by zero": (same(b, c), Eq(a * b, a * c)),
    "losing a root": (same(x, 1), Eq(x**2, 1)),
    "squaring an inequality": (a**2 < b**2, a < b),
    "not real": (sqrt(x) >= 0, []),
    "corner": (same(Subs(Derivative(Abs(x), x), x, 0), 0), []),
    "corner of a maximum": (same(Subs(Derivative(sp.Max(x, 0), x), x, 0), Rational(1, 2)), []),
    "hypothesis on a bound variable": (same(Subs(Abs(x), x, -1), -1), x > 0),
    "derivative at a point": (same(Derivative(x**2, x), 0), Eq(x, 3)),
    "delta out of range": (same(over(delta(j, k) * z[k]), z[j]), []),
    "delta as zero": (same(delta(i, j) * z[i], 0), []),
    "one class": (S[i] < 1, i <= N),
    "one entry for all": (over(Y[k]) * Y[j] > 0, Y[j] > 0),
    "one entry for another": (Y[i] > 0, [Y[j] > 0, j <= N]),
    "sum of products": (same(over(Y[k] * z[k]), over(Y[k]) * over(z[k])), []),
    "different ranges": (same(over(z[k]), over(z[k], k, m)), []),
    "captured index": (same(S[k], exp(z[k]) / (N * exp(z[k]))), []),
    "diagonal of a double sum": (same(over(over(X[j, k], j), k), N * over(X[k, k])), []),
    "backward range": (Sum(exp(z[k]), (k, 3, N)) > 0, []),
    "divergent series": (same(Sum(exp(-k * x), (k, 1, oo)), 1 / (exp(x) - 1)), []),
    "limit at a special parameter": (same(Limit((a * x + 1) / (a * x + 2), x, oo), 1), []),
    "limit at equal parameters": (
        same(Limit(((a - b) * x + 1) / ((a - b) * x + 2), x, oo), 1),
        [a > 0, b > 0],
    ),
    "race of two rates": (same(Limit(exp(r * x) / (exp(K * x) + exp(r * x)), x, oo), 1), []),
    "infinity less infinity": (same(keep(Limit(x, x, oo)) - Limit(y, y, oo), 0), []),
    "product with a zero": (Ne(sp.Product(z[k], (k, 1, N)), 0), []),
    "a time that is ruled out": (Subs(P, t, 0) > 0, [P > 0, t > 5]),
    "differentiating at one time": (same(Derivative(P, t), 1), [Eq(P, t), Eq(t, 3)]),
    "limit with no sign": (same(Limit(sigma(b * x), b, oo), 1), []),
    "two-sided limit": (same(Limit(Abs(x) / x, x, 0, "+-"), 1), []),
    "integral through a pole": (same(Integral(1 / x**2, (x, -1, 1)), -2), []),
    "integral that may cross a pole": (same(Integral(1 / s**2, (s, 1, t)), 1 - 1 / t), Ne(t, 0)),
    "constant of integration": (same(odds, Subs(odds, t, 0) + r * t + 1), [verhulst, P > 0, P < K]),
    "one moment for all": (same(Derivative(P, t), 0), [verhulst, Eq(P, K / 2)]),
    "zero over zero": (same((sigma(x) + sigma(-x) - 1) / (sigma(x) + sigma(-x) - 1), 1), []),
    "contradiction": (same(x, 7), [x > 1, x < 0]),
    "hidden contradiction": (same(x, 7), [sigma(x) > 1]),
    "lasso at its corner": (same(Derivative(over(Abs(z[k])), z[j]), sp.sign(z[j])), j <= N),
    "lasso out of range": (same(Derivative(over(Abs(z[k])), z[j]), sp.sign(z[j])), Ne(z[j], 0)),
    "step from 2": (2 * N**2 >= (N + 1) ** 2, N >= 2),
    "inverses in the wrong order": (same(sp.Inverse(sp.MatMul(H, B)), sp.MatMul(H.I, B.I)), []),
    "matrices commute": (same(H * J.T * J, J.T * J * H), []),
    "matrices cancel": (same(d, sp.ZeroMatrix(n, 1)), same(J * d, sp.ZeroMatrix(m, 1))),
    "matrix over zero": (same(d, sp.ZeroMatrix(n, 1)), same(a * d, sp.ZeroMatrix(n, 1))),
}


# The prover may accept these, since they say nothing false where they have a meaning. They have none.
EMPTY = {"contradiction", "hidden contradiction", "zero over zero"}


@pytest.mark.parametrize("name", TRUE)
def test_true_claims_are_proved(name):
    assert decide(*TRUE[name]).status == "proved"


@pytest.mark.parametrize("name", FALSE)
def test_the_prover_alone_rejects_false_claims(name):
    if name in EMPTY:
        assert not searched(*FALSE[name], attempts=10)[0].is_witnessed
    else:
        assert not the_prover_accepts(*FALSE[name])


def test_the_evaluator_vetoes_a_faulty_prover(monkeypatch):
    monkeypatch.setattr(prover, "proves", lambda *_: True)
    with pytest.raises(Refuted):
        prove(Derivative(S[i], z[j]), S[i] * (1 - S[j]), given=j <= N)
    with pytest.raises(Undecided, match="No values were found"):
        prove(keep(x), 7, given=[x > 1, x < 0])


def test_numerical_agreement_is_not_proof(monkeypatch):
    monkeypatch.setattr(prover, "proves", lambda *_: False)
    with pytest.raises(Undecided, match="neither proved nor refuted"):
        prove(sigma(x) + sigma(-x), 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no processor timer")
def test_an_endless_search_is_undecided(monkeypatch):
    monkeypatch.setattr(time_limit, "SECONDS", 0.05)
    monkeypatch.setattr(prover, "proves", lambda *_: any(False for _ in itertools.count()))
    with pytest.raises(Undecided, match="took too long"):
        prove(sigma(x) + sigma(-x), 1)


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([x, y, x, y, sp.S.One, sp.Integer(2), Rational(-1, 2)])
    one, other = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    choices = [one + other, one - other, one * other, one / (1 + other**2), one**2, exp(one), Abs(one)]
    return rng.choice([*choices, sqrt(1 + one**2), log(1 + one**2), tanh(one), sp.Max(one, other)])


def test_random_inequalities_that_are_proved_hold_on_a_grid():
    rng, proved = random.Random(0), 0
    grid = [mpmath.mpf(each) / 4 for each in (-9, -4, -2, -1, 0, 1, 2, 4, 5, 12)]
    for _ in range(60):
        claim = rng.choice([sp.Gt, sp.Ge, sp.Lt, sp.Le, Ne])(keep(random_expression(rng, 3)), 0)
        given = rng.choice([[], [x > 0], [x >= 0, x <= 1], [x < y], [x * y > 0], [Eq(x + y, 1)], [x**2 < 1]])
        if the_prover_accepts(claim, given):
            proved += 1
            holds, *hypotheses = (sp.lambdify((x, y), unfold(each), "mpmath") for each in (claim, *given))
            points = [(p, q) for p in grid for q in grid if all(each(p, q) for each in hypotheses)]
            with mpmath.workdps(60):
                assert all(holds(*point) for point in points), (claim, given)
    assert proved > 12


@pytest.mark.parametrize(
    "name", ["log of a product", "losing a root", "dividing by zero", "strict at an end"]
)
def test_a_counterexample_meets_the_hypotheses_and_breaks_the_claim(name):
    claim, given = FALSE[name]
    point = decide(claim, given).counterexample
    assert all(each.subs(point) for each in relations(given))
    assert not claim.func(*(side.subs(point) for side in claim.args))


def test_the_search_tries_the_constants_of_the_claim():
    assert decide(same(Abs(x - 1000), 1000 - x)).counterexample == {x: 1001}


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_gets_a_verdict_and_no_other_error(name):
    assert not decide(*FALSE[name])


def test_a_failure_names_the_step():
    with pytest.raises(Refuted, match=r'(?s)Step 2 \("collect"\) is false.*At x = '):
        derive((1 + x) ** 2, (keep(1 + x) * (1 + x), "square"), (1 - 2 * x + x**2, "collect"))


def test_an_equation_is_divided_only_by_what_is_not_zero():
    start, step = Eq(a * b, a * c), (Eq(keep(a * b) / a, keep(a * c) / a), "divide")
    with pytest.raises(Refuted, match="needs a condition.*a != 0"):
        derive(start, step)
    assert derive(start, step, given=Ne(a, 0)).text.endswith("for a != 0")


def test_a_logarithm_is_taken_only_of_what_is_positive():
    with pytest.raises(Refuted, match="needs a condition"):
        derive(Eq(a, b), (Eq(log(a), log(b)), "take logs"))


def test_a_chain_cannot_hide_a_point_where_it_is_undefined():
    with pytest.raises(ProofError):
        derive(delta(i, j), (delta(i, j) * keep(i - j) / (i - j), "times one"), (0, "i = j there"))


def test_a_name_is_not_a_variable_where_it_is_also_spelled_out():
    with pytest.raises(Undecided, match="in terms of u alone"):
        prove(Derivative(a + b * x, u), 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: prove(exp(x) > 0), TypeError, "keep"),
        (lambda: prove(x), TypeError, "not a relation"),
        (lambda: prove(x > 0, given=K < 0), TypeError, "can hold"),
        (lambda: prove([]), TypeError, "no claim"),
        (lambda: prove(sp.eye(2), sp.eye(3)), Undecided, "one shape"),
        (lambda: derive(x, x), TypeError, "step 1 must be"),
        (lambda: derive(x, ("<", x + 1, "up"), (">", x, "down")), ValueError, "up and down"),
        (lambda: derive(x, (Eq(x, 1), "mixed")), TypeError, "all expressions or all relations"),
        (lambda: derive(x, (Integral(1, x), "a"), (x + 1, "b")), ValueError, "up to a constant"),
        (lambda: sigma(x, y), TypeError, "takes the indices"),
        (lambda: refute(sigma(0), Rational(1, 2)), ProofError, "it is true"),
        (lambda: refute(1 + exp(-1000), 1), Undecided, "undecided"),
    ],
)
def test_misuse_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_check_derivative_gives_a_verdict():
    assert check_derivative(sigma(x), x, sigma(x) * sigma(-x))
    wrong = check_derivative(sigma(x), x, sigma(x), at={x: 0})
    assert not wrong and wrong.text.endswith("At x = 0, the left side is 1/4 and the right side is 1/2.")
    assert not check_derivative(Abs(x), x, sp.sign(x))


def test_the_hypotheses_are_shown():
    shown = prove(r * over(Y[k]) * p > 0, given=[p > 0, p < 1, Y[k] > 0])
    assert shown.text.endswith("for 0 < p < 1, Y[k] > 0 (for all k), r > 0")
