"""Claims that the kit has been seen to misjudge. Each stands for a kind.

FALSE must be rejected. MISLEADING must be rejected, or shown so that the page is true as it reads.
TRUE must be proved. NOT_FALSE may be proved, undecided or refused in clear words, but never refuted.
"""

import sympy as sp
from sympy import Derivative as D
from sympy import Eq, Integral, Limit, MatMul, Max, Ne, Piecewise, Subs, Sum, exp, log, oo, sqrt

from sigbook.proofs import check_derivative, define, derive, keep, prove

a, b, x, y, t, p, q, u = sp.symbols("a b x y t p q u", real=True)
i, j, k, n, M, N = sp.symbols("i j k n M N", integer=True, positive=True)
r, K, T, xi = sp.symbols("r K T xi", positive=True)
x_positive = sp.Symbol("x", positive=True)
z, v, m, W, Y = map(sp.IndexedBase, "zvmWY")
Pk, Qk = sp.IndexedBase("P", positive=True), sp.IndexedBase("Q", positive=True)
f, g, delta, Matrix = sp.Function("f"), sp.Function("g"), sp.KroneckerDelta, sp.ImmutableMatrix
A, B, J = sp.MatrixSymbol("A", N, N), sp.MatrixSymbol("B", N, N), sp.MatrixSymbol("J", M, N)
d, e, zero = sp.MatrixSymbol("d", N, 1), sp.MatrixSymbol("e", N, 1), sp.ZeroMatrix(N, 1)


def total(term, index=k):
    return Sum(term, (index, 1, N))


sigma = define(r"\sigma", 1 / (1 + exp(-x)), x)
S = define("S", exp(z[i]) / total(exp(z[k])), index=i)
warm = define("S", exp(z[i] / T) / total(exp(z[k] / T)), index=i)
running = define("d", Sum(exp(z[k] - m[n]), (k, 1, n)), index=n)
P = define("P", sp.Function("P")(t))
malthus = [Eq(D(P, t), r * P), P > 0]
inflection = [Eq(D(P, t), r * P * (1 - P / K)), Eq(D(P, t, 2), 0), P > 0, P < K]
leaky = Piecewise((x, x > 0), (x / 100, True))
huber = Piecewise((x - sp.S.Half, x > 1), (x**2 / 2, True))

FALSE = {
    "piecewise_leaky_relu": lambda: check_derivative(leaky, x, 1, given=x < 0),  # it is 1/100
    "piecewise_huber": lambda: check_derivative(huber, x, 2 * x, given=[x > 0, x < 1]),  # it is x
    "tied_symbol_square": lambda: prove(D(y, x), 0, given=Eq(y, x**2)),
    "tied_symbol_chain_rule": lambda: check_derivative(u**2, x, 0, given=Eq(u, a + b * x)),
    "same_name_derivative": lambda: prove(D(x_positive**2, x), 0),
    "same_name_sigmoid": lambda: prove(D(sigma(x), x_positive), 0),
    "same_name_defined_twice": lambda: prove(define("u", a + b * x) + define("u", a - b * x), 2 * a),
    "same_name_define_and_symbol": lambda: prove(D(define("u", a + b * x) ** 2, u), 0),
    "limit_unknown_over_x": lambda: prove(Limit(f(x) / x, x, oo), 0),  # f = x
    "limit_unknown_growth_rate": lambda: prove(Limit(log(P) / t, t, oo), 0, given=malthus),  # it is r
    "limit_race": lambda: prove(Limit(exp(r * x) / (exp(r * x) + 2**x), x, oo), 1),  # 0 at r = 1/2
    "limit_vanishing_difference": lambda: prove(Limit(x / (x + a - b), x, 0), 0),  # 1 at a = b
    "vacuous_inflection_42": lambda: prove(D(P, t, 3), 42, given=inflection),
    "capture_row_sums": lambda: prove(
        total(Y[k]), N * total(W[j, j], j), given=[Eq(Y[i], total(W[i, j], j)), N > 4]
    ),
    "range_count": lambda: prove(Sum(1, (k, i, N)), N - i + 1),  # i = 3, N = 1
    "range_reversed": lambda: prove(Sum(a, (k, 5, 2)), -2 * a),
    "range_through_pole": lambda: prove(total(1 / ((k - 2) * (k - 1))), -1 - 1 / (N - 1)),
    "vector_nonzero_entry": lambda: prove(keep(x**2) > 0, given=Ne(Matrix([x, y]), Matrix([0, 0]))),
    "nowhere_real_logit": lambda: prove(
        Integral(1 / (p * (1 - p)), p), log(p) - log(p - 1), given=[p > 0, p < 1]
    ),
    "nowhere_defined_subs": lambda: prove(Subs(keep(x) / x, x, 0), 1),
}

MISLEADING = {
    "generalised_stationary_point": lambda: prove(D(f(x), x, 2), 0, given=Eq(D(f(x), x), 0)),  # x^2 at 0
    "generalised_across_a_gap": lambda: prove(f(t), f(2), given=[Eq(D(f(t), t), 0), t**2 > 1]),
    "matrix_not_semidefinite": lambda: prove(
        sp.Ge(Matrix([[1, 2], [2, 1]]), Matrix([[0, 0], [0, 0]]), evaluate=False)
    ),
    "middle_inverse_kernel": lambda: derive(
        d, (MatMul(A.I, A, d), "insert"), (zero, "Ad = 0"), given=Eq(A * d, zero)
    ),
    "assumed_start_square": lambda: derive(Eq((a + b) ** 2, a**2 + b**2), (Eq(2 * a * b, 0), "expand")),
    "display_log_base": lambda: prove(log(8, 2, evaluate=False), 3),  # log 8 = 3
    "display_derivative_scope_square": lambda: prove(keep(D(x**2, x)) * x, 2 * x**2),
    "display_subs_scope": lambda: prove(keep(x) * Subs(x + 1, x, 0), x),  # x(1 + x)|_{x=0} = x
    "display_exponent_fraction": lambda: prove(exp(keep(x) / 2 * t), exp(x * t / 2)),  # e^{x/2t}
    "display_hidden_even": lambda: prove((-1) ** keep(sp.Symbol("n", even=True)), 1),
    "display_hidden_positive_argument": lambda: prove(define("h", sqrt(xi**2), xi)(-1), -1),
}

relu_slope = Piecewise((1, x > 0), (0, True))
TRUE = {
    "relu_by_cases": lambda: prove(Max(0, x), Piecewise((x, x > 0), (0, True))),
    "relu_slope": lambda: prove(D(Max(0, x), x), relu_slope, given=Ne(x, 0)),
    "leaky_relu_slope": lambda: check_derivative(leaky, x, sp.Rational(1, 100), given=x < 0),
    "huber_slope": lambda: check_derivative(huber, x, x, given=[x > 0, x < 1]),
    "elu_slope": lambda: prove(
        D(Piecewise((x, x > 0), (exp(x) - 1, True)), x), Piecewise((1, x > 0), (exp(x), True))
    ),
    "peel_last_term": lambda: prove(Sum(z[k], (k, 1, N + 1)), total(z[k]) + z[N + 1]),
    "shift_index": lambda: prove(Sum(z[k], (k, 0, N - 1)), total(z[k - 1])),
    "online_softmax": lambda: prove(
        running[n + 1], running[n] * exp(m[n] - m[n + 1]) + exp(z[n + 1] - m[n + 1])
    ),
    "hot_softmax": lambda: prove(Limit(warm[j], T, oo), 1 / N),
    "cold_softmax": lambda: prove(Limit(exp(a / T) / (exp(a / T) + exp(b / T)), T, 0), 1, given=a > b),
    "sum_of_a_defined_layer": lambda: prove(
        total(Y[k]), total(total(W[k, j], j)), given=Eq(Y[i], total(W[i, j], j))
    ),
}

NOT_FALSE = {
    "derivative_of_tied_symbol": lambda: prove(D(y, x), 2 * x, given=Eq(y, x**2)),
    "chain_rule_with_given": lambda: prove(D(u**2, x), 2 * b * u, given=Eq(u, a + b * x)),
    "different_vectors": lambda: prove(Ne(Matrix([1, 2]), Matrix([1, 3]), evaluate=False)),
    "integrate_both_sides": lambda: derive(
        Eq(D(f(t), t), 1),
        (Eq(Integral(D(f(t), t), t), Integral(1, t)), "integrate"),
        (Eq(f(t), f(0) + t), "evaluate"),
    ),
}
