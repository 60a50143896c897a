"""The letters and abbreviations that the tests of the proof kit share."""

import sympy as sp
from sympy import Derivative, Eq, Sum, exp, log, sqrt

from sigbook.proofs import define

a, b, c, p, q, s, t, x, y, t0 = sp.symbols("a b c p q s t x y t_0", real=True)
r, K, T, xi = sp.symbols("r K T xi", positive=True)
i, j, k, m, n, N = sp.symbols("i j k m n N", integer=True, positive=True)
z, Y, Q, W, X, beta, v = map(sp.IndexedBase, ["z", "Y", "Q", "W", "X", "beta", "v"])
g, h, delta = sp.Function("g"), sp.Function("h"), sp.KroneckerDelta
J, H, B, e, d = (
    sp.MatrixSymbol(*each) for each in [("J", m, n), ("H", n, n), ("B", n, n), ("e", m, 1), ("d", n, 1)]
)


def over(term, index=k, count=N):
    return Sum(term, (index, 1, count))


def same(left, right):
    return Eq(left, right, evaluate=False)


u = define("u", a + b * x)
sigma = define(r"\sigma", 1 / (1 + exp(-x)), x)
f = define("f", x / sqrt(1 + x**2), x)
S = define("S", exp(z[i]) / over(exp(z[k])), index=i)
warm = define("S", exp(z[i] / T) / over(exp(z[k] / T)), index=i)
P = define("P", sp.Function("P")(t))
verhulst = Eq(Derivative(P, t), r * P * (1 - P / K))
odds = log(P / (K - P))
