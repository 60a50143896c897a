"""The page shows what was checked, and everything that was assumed."""

import random

import pytest
import sympy as sp
from letters import (
    H,
    J,
    K,
    P,
    Q,
    S,
    Y,
    a,
    b,
    c,
    d,
    e,
    g,
    i,
    j,
    k,
    n,
    over,
    p,
    r,
    sigma,
    t,
    u,
    verhulst,
    x,
    y,
    z,
)
from sympy import Derivative, Eq, Limit, Ne, Rational, Subs, exp, log, oo

from sigbook.proofs import define, definition, derive, keep, on_trial, prove, suppose, unfold
from sigbook.proofs.display import latex, spacing, text


def test_a_name_is_dropped_when_its_body_changes():
    assert text(sigma(x).subs(x, y)) == "sigma(y)"
    assert text(u.subs(a, 0)) == "b*x"


def test_unfolded_notation_is_ordinary_sympy():
    assert unfold(Derivative(u**2, u) + sigma.prime(0)) == 2 * a + 2 * b * x + Rational(1, 4)
    assert sp.lambdify(x, 1 - sigma(x))(0.0) == float(sigma(0)) == 0.5


@pytest.mark.parametrize(
    ("expression", "written"),
    [
        (1 - p, "1 - p"),
        (1 / (1 + exp(-x)), r"\frac{1}{1 + e^{-x}}"),
        (sigma(u) * (1 - sigma(u)), r"\sigma(u)\,(1 - \sigma(u))"),
        (keep(2) * (keep(b) + a), "2 (b + a)"),
        (keep(a) - (b - c), "a - (b - c)"),
        (keep(a) * -b, r"a\,(-b)"),
        (keep(2) * 3, r"2 \cdot 3"),
        ((-u) ** 2, "(-u)^{2}"),
        (-(u**2), "-u^{2}"),
        (sigma.prime(x) ** 2, r"\sigma'(x)^{2}"),
        (exp(-exp(-x)), r"\exp\left(-e^{-x}\right)"),
        (x ** (keep(a) / (b + c)), "x^{a/(b + c)}"),
        (Derivative(S[i], z[j]), r"\frac{\partial S_{i}}{\partial z_{j}}"),
        (Derivative(P, t, 2), r"\frac{d^{2}P}{dt^{2}}"),
        (keep(over(z[k])) * a, r"\left(\sum_{k=1}^{N} z_{k}\right)\,a"),
        (Limit(u, x, -oo), r"\lim_{x \to -\infty} u"),
    ],
    ids=str,
)
def test_typesetting(expression, written):
    assert latex(expression) == written


def test_what_is_shown_reads_back_as_what_was_checked():
    rng = random.Random(1)

    def written(depth):
        if depth == 0:
            return rng.choice([keep(a), keep(-2), keep(b - c), keep(a / b), keep(-c / 3), keep(a**2)])
        one, other = written(depth - 1), written(rng.randrange(depth))
        return rng.choice([one + other, one - other, one * other, one / other, -one, one**2, one**-1, 2**one])

    point = {a: Rational(3, 7), b: Rational(5, 4), c: Rational(-2, 9)}
    for expression in (written(3) for _ in range(150)):
        value = unfold(expression).subs(point)
        read = sp.sympify(text(expression), locals={"a": a, "b": b, "c": c}).subs(point)
        assert not value.is_finite or abs(sp.N(read) - sp.N(value)) <= 1e-9 * abs(sp.N(value)), expression


def test_a_wide_chain_puts_its_reasons_on_rows_of_their_own():
    wide = sp.expand((1 + x) ** 7)
    shown = derive((1 + x) ** 7, (wide, "multiply out by the binomial theorem"))
    assert max(map(spacing.width, shown.latex.splitlines()[1:-1])) <= spacing.PAGE


SCOPES = [
    (log(x, 2, evaluate=False), r"\log_{2} x"),
    (keep(k) * log(K / P) * P, r"k\,\left(\log \frac{K}{P}\right)\,P"),
    (keep(log(x)) * y, r"(\log x)\,y"),
    (keep(log(1 + x)) * y, r"\log(1 + x)\,y"),
    (keep(log(over(z[k]))) + 1, r"\log\left(\sum_{k=1}^{N} z_{k}\right) + 1"),
    (exp(keep(log(x)) / 2), r"e^{(\log x)/2}"),
    (x ** keep(log(a / b)), r"x^{\log(a/b)}"),
    (keep(Derivative(x**2, x)) * x, r"\left(\frac{d}{dx}\left(x^{2}\right)\right)\,x"),
    (keep(Derivative(exp(x), x)) * x, r"\left(\frac{d}{dx} e^{x}\right)\,x"),
    (keep(Derivative(P, t)) * t, r"\frac{dP}{dt}\,t"),
    (Derivative(1 / x, x), r"\frac{d}{dx}\left(\frac{1}{x}\right)"),
    (keep(x) * Subs(x + 1, x, 0), r"x\,\left[1 + x\right]_{x=0}"),
    (keep(x) + Subs(x**2, x, 0), r"x + \left[x^{2}\right]_{x=0}"),
    (Subs(x + 1, x, 0), r"\left.(1 + x)\right|_{x=0}"),
    (exp(keep(x) / 2 * t), r"e^{(x/2)\,t}"),
    (exp(keep(x) / (2 * t)), r"e^{x/(2 t)}"),
    (exp(keep(x) / 2 / t), r"e^{(x/2)/t}"),
    (keep(over(z[k])) + b, r"\left(\sum_{k=1}^{N} z_{k}\right) + b"),
    (keep(Limit(x, x, 0)) - b, r"\left(\lim_{x \to {0}^{+}} x\right) - b"),
]


@pytest.mark.parametrize(("expression", "written"), SCOPES, ids=[written for _, written in SCOPES])
def test_the_scope_of_an_operation_is_never_in_doubt(expression, written):
    assert latex(expression) == written


def declared(name, **facts):
    return keep(sp.Symbol(name, **facts))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: prove(Derivative(g(x), x, 2), 0, given=Eq(Derivative(g(x), x), 0)), "= 0 (for all x)"),
        (lambda: prove(g(3) > 0, given=[g(t) > 0, t > 1]), "g(t) > 0 (for all such t), t > 1"),
        (lambda: prove(Derivative(P, t), r * K / 4, given=[verhulst, Eq(P, K / 2)]), "t), P = K/2, K > 0"),
        (lambda: prove(z[1] < z[j], given=[z[k] < z[j], Ne(k, j), Ne(j, 1)]), "z[k] < z[j] (for all k != j)"),
        (lambda: derive(Eq(keep(a) + b, 0), (Eq(a, -b), "subtract")), "Suppose a + b = 0\n"),
        (lambda: derive(verhulst, (Eq(Derivative(P, t) / r, P * (1 - P / K)), "divide")), "K)   for all t\n"),
        (lambda: derive(d, (sp.MatMul(H.I, H, d), "insert"), (d, "cancel")), "for H invertible"),
        (
            lambda: derive(Eq(J.T * J * d, J.T * e), (Eq(d, (J.T * J).I * J.T * e), "")),
            "for J.T*J invertible",
        ),
        (lambda: prove(sp.sin(sp.pi * declared("n", integer=True)), 0), "for integer n"),
        (lambda: prove((-1) ** declared("n", odd=True), -1), "for odd n"),
        (lambda: prove(keep(n) ** 2 >= n), "for integer n > 0"),
        (lambda: prove(keep(n) * z[n] ** 2 >= 0), "for integer n > 0"),
        (lambda: prove(declared("w", nonzero=True) ** 2 > 0), "for w != 0"),
        (lambda: prove(keep(sp.IndexedBase("w", positive=True)[i]) > 0), "for w > 0 (every entry)"),
        (lambda: prove(keep(sp.Function("w", negative=True)(t)) < 0), "for w < 0 (everywhere)"),
        (lambda: prove(define("v", r * x**2) >= 0), "for r > 0"),
    ],
)
def test_the_page_says_what_was_assumed(call, words):
    shown = call()
    assert words in shown.text
    assert all(
        word in shown.latex for word in ("for all", "Suppose", "invertible", "integer") if word in words
    )


def test_a_subscript_or_a_count_needs_no_comment():
    assert prove(over(S[k] * Y[i] * Q[j]), Y[i] * Q[j]).text.endswith("= Q[j]*Y[i]")


def test_what_is_not_proved_does_not_look_it():
    shown = [definition(S, u), suppose(verhulst), on_trial(sigma(x), x), definition(Eq(y, r * x))]
    assert not any(shown)
    assert shown[0].text == "S[i] := exp(z[i])/(Sum(exp(z[k]), (k, 1, N))), u := a + b*x"
    assert shown[1].latex.count(r"\text{Suppose }") == 1 and "for all t" in shown[1].text
    assert shown[2].latex == r"\sigma(x) \overset{?}{=} x"
    assert shown[3].text == "y := r*x"
    assert definition(define("h", r**2, r)).text == "h(r) := r^2   for r > 0"


@pytest.mark.parametrize("thing", [x + 1, Eq(x + 1, y), Eq(y, 2 * y), u.subs(a, 0)], ids=str)
def test_an_equation_cannot_pass_for_a_definition(thing):
    with pytest.raises(TypeError, match="neither a name"):
        definition(thing)
