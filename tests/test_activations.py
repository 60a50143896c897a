"""The activations against mpmath, out to the overflow edges, and by their laws."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigbook as sb

INF, NAN = np.inf, np.nan
OF_Z = {
    sb.sigmoid: lambda z: 1 / (1 + mp.exp(-z)),
    sb.sigmoid_derivative: lambda z: 1 / (2 * mp.cosh(z / 2)) ** 2,
    sb.softplus: lambda z: mp.log1p(mp.exp(z)),
    sb.softplus_derivative: lambda z: mp.exp(z) / (1 + mp.exp(z)),
}
OF_P = {sb.logit: lambda p: mp.log(p / (1 - p)), sb.logit_derivative: lambda p: 1 / p + 1 / (1 - p)}
OF_ROWS = [sb.softmax, sb.log_softmax, sb.softmax_jacobian, sb.log_softmax_jacobian]
EVERY = [*OF_Z, *OF_P, *OF_ROWS]
both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


@pytest.fixture(autouse=True)
def floating_point_faults_raise():
    with np.errstate(all="raise"):
        yield


@np.errstate(all="ignore")
def ulps(computed, exact):
    """The largest error, in units of the last place of the exact value."""
    errors = []
    for ours, truth in zip(np.ravel(computed), np.ravel(exact), strict=True):
        unit = float(np.spacing(abs(ours.dtype.type(truth))))
        errors.append(float(abs(float(ours) - truth) / unit))
    return np.max(errors)


@both_precisions
@pytest.mark.parametrize("function", OF_Z)
def test_functions_of_z_are_right_to_a_few_ulps(function, dtype):
    limits = np.finfo(dtype)
    edge = -np.log(float(limits.smallest_subnormal)) + 2
    sizes = np.r_[
        0, np.geomspace(1e-20, edge, 200), np.linspace(0, 40, 200), np.linspace(0.8 * edge, edge, 200), 1e30
    ]
    z = np.r_[sizes, -sizes].astype(dtype)
    with mp.workdps(40):
        assert ulps(function(z), [OF_Z[function](mp.mpf(float(value))) for value in z]) <= 4


@both_precisions
@pytest.mark.parametrize("function", OF_P)
def test_functions_of_p_are_right_to_a_few_ulps(function, dtype):
    limits = np.finfo(dtype)
    small = np.geomspace(float(limits.eps), 0.4, 100)
    tail = np.geomspace(2 * float(limits.tiny), 0.1, 100)
    p = np.r_[tail, 1 - small, 0.5 - small, 0.5 + small, np.linspace(0.001, 0.999, 300)].astype(dtype)
    with mp.workdps(40):
        assert ulps(function(p), [OF_P[function](mp.mpf(float(value))) for value in p]) <= 4


@both_precisions
@pytest.mark.parametrize("scale", [1e-8, 0.3, 3, 20, 250])
def test_the_softmax_family_is_right_to_a_few_ulps_times_one_plus_the_spread(scale, dtype):
    generator = np.random.default_rng(1)
    for classes in (2, 3, 7):
        for offset in (0, -1000, 1e4):
            z = (offset + generator.normal(0, scale, classes)).astype(dtype)
            with mp.workdps(700):
                terms = np.array([mp.exp(float(value)) for value in z])
                shares = terms / terms.sum()
                slopes = np.eye(classes, dtype=int) - shares
                exact = [shares, [mp.log(share) for share in shares], shares[:, None] * slopes, slopes]
                for function, truth in zip(OF_ROWS, exact, strict=True):
                    assert ulps(function(z), truth) <= 4 * (1 + np.ptp(z)), (function, z)


@pytest.mark.parametrize(("shape", "axis"), [((300_001, 2), 0), ((2, 300_001), 1), ((2, 70_001, 2), 1)])
def test_rounding_does_not_pile_up_along_a_long_axis(shape, axis):
    z = np.random.default_rng(2).uniform(0, 0.1, shape).astype(np.float32)
    terms = np.exp(z.astype(np.longdouble))
    shares = terms / terms.sum(axis, keepdims=True)
    assert_allclose(sb.softmax(z, axis), shares, rtol=5e-7)
    assert_allclose(sb.log_softmax(z, axis), np.log(shares), rtol=3e-7)


def test_a_dominant_logit_keeps_its_tiny_logarithm():
    assert_allclose(sb.log_softmax([40, 0])[0], -4.24835425529e-18, rtol=1e-11)
    assert_allclose(sb.log_softmax(np.float32([16.942385, 0]))[0], -4.385e-8, rtol=1e-3)
    assert_allclose(sb.log_softmax([[0, 40], [40, 0]], axis=0)[1, 0], -4.24835425529e-18, rtol=1e-11)


@pytest.mark.parametrize("ties", [2, 255, 256, 257, 70_000])
def test_tied_logits_share_equally_whatever_the_other_rows_hold(ties):
    z = np.zeros((3, ties))
    z[1, 0], z[2, 0] = NAN, 50
    logs = sb.log_softmax(z)
    assert_allclose(logs[0], -np.log(ties))
    assert np.isnan(logs[1]).all()
    assert_allclose(logs[2, 0], -(ties - 1) * np.exp(-50))


def test_logits_far_from_zero():
    assert_allclose(sb.softmax([-1000, -1001, -1002]), [0.665240955775, 0.244728471055, 0.0900305731704])
    assert_array_equal(sb.softmax([1.7e308, -1.7e308]), [1, 0])
    assert_array_equal(sb.log_softmax([1.7e308, 0]), [0, -1.7e308])
    assert f"{sb.sigmoid(-710):.3e}" == "4.476e-309"


def test_infinite_logits():
    z = [[1, 1, INF], [INF, -INF, INF], [0, -INF, 0], [INF, NAN, 0]]
    assert_array_equal(sb.softmax(z), [[0, 0, 1], [0.5, 0, 0.5], [0.5, 0, 0.5], [NAN] * 3])
    assert_array_equal(sb.softmax(np.transpose(z), axis=0), sb.softmax(z).T)
    assert_array_equal(sb.log_softmax([1, 1, INF]), [-INF, -INF, 0])
    assert_array_equal(sb.softmax_jacobian([1, -INF, INF]), np.zeros((3, 3)))


def test_the_ends_of_the_line():
    assert_array_equal(sb.sigmoid([-INF, INF]), [0, 1])
    assert_array_equal(sb.sigmoid_derivative([-INF, INF]), [0, 0])
    assert_array_equal(sb.softplus([-INF, INF]), [0, INF])
    assert_array_equal(sb.logit([0, 1]), [-INF, INF])
    assert_array_equal(sb.logit_derivative([-0.0, 5e-324, 1]), [INF] * 3)
    assert_allclose(sb.logit(5e-324), -1074 * np.log(2))


@both_precisions
def test_sigmoid_never_falls(dtype):
    assert (np.diff(sb.sigmoid(np.linspace(-800, 50, 200_001, dtype=dtype))) >= 0).all()


@pytest.mark.parametrize("function", OF_ROWS)
def test_a_row_with_no_possible_class_is_named(function):
    z = np.zeros((3, 2))
    z[1] = -INF
    for arguments, words in [((z,), "row 1 is"), ((z.T, 0), "row 1 is"), (([z],), "row 0, 1 is")]:
        with pytest.raises(ValueError, match=words):
            function(*arguments)
    with pytest.raises(ValueError, match="the row is -inf"):
        function(z[1])


@pytest.mark.parametrize("function", [*OF_Z, *OF_ROWS])
@pytest.mark.parametrize(
    "z", [np.uint8([1, 2, 3]), np.int8([100, -100, -128]), np.array([True, False]), np.uint64([0, 2**63])]
)
def test_integers_act_as_floats(function, z):
    assert_array_equal(function(z), function(z.astype(float)), strict=True)


@pytest.mark.parametrize("function", EVERY)
def test_precision_is_kept_and_input_is_left_alone(function):
    for given, returned in [("float16", "float32"), ("float32", "float32"), ("float64", "float64")]:
        z = np.array([[0.25, 0.5]], dtype=given)
        z.flags.writeable = False
        assert function(z).dtype == returned
    assert_array_equal(function(pd.Series([0.25, 0.5])), function([0.25, 0.5]))
    assert function(np.empty((0, 3))).size == 0


@pytest.mark.parametrize("function", [*OF_Z, *OF_P, sb.softmax, sb.log_softmax])
def test_a_scalar_gives_a_scalar_and_nan_gives_nan(function):
    assert isinstance(function(0.25), float)
    assert isinstance(function(np.float32(0.25)), np.float32)
    assert function(0.25) == function([0.25])[0]
    assert_array_equal(function([[NAN], [0.25]]), [[NAN], [function(0.25)]])


@pytest.mark.parametrize("function", OF_ROWS)
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
@pytest.mark.parametrize("order", "CF")
def test_any_axis_acts_row_by_row(function, axis, order):
    z = np.random.default_rng(3).normal(size=(3, 37, 4)).copy(order)
    expected = np.apply_along_axis(function, -1, np.moveaxis(z, axis, -1))
    if expected.ndim == z.ndim:
        expected = np.moveaxis(expected, -1, axis)
    assert_allclose(function(z, axis), expected, rtol=1e-14)


@np.errstate(under="ignore")  # the tolerances underflow
def test_two_class_softmax_is_the_logistic_function():
    z = np.linspace(-700, 700, 281)
    pairs = np.c_[z, 0 * z]
    assert_allclose(sb.softmax(pairs)[:, 0], sb.sigmoid(z), rtol=1e-15)
    assert_allclose(sb.log_softmax(pairs)[:, 1], -sb.softplus(z), rtol=1e-15)
    assert_allclose(sb.softmax_jacobian(pairs)[:, 0, 0], sb.sigmoid_derivative(z), rtol=1e-13)


@pytest.mark.parametrize("function", EVERY)
@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["0.5"], "text"),
        (pd.Series(["0.5"]), "text"),
        ([1j], "1j at position 0 is not a real number"),
        ([[0, 1], [0]], "equal length"),
    ],
)
def test_what_is_not_an_array_of_real_numbers_is_refused(function, values, words):
    with pytest.raises(ValueError, match=words):
        function(values)


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        (sb.logit, ([0.5, 1.5],), "from 0 to 1, but it holds 1.5"),
        (sb.logit_derivative, (-1,), "from 0 to 1"),
        (sb.softmax, ([],), "at least one class"),
        (sb.softmax, ([1, 2], 1), "axis 1 is out of bounds"),
        (sb.log_softmax, ([1, 2], None), "axis must be one whole number"),
    ],
)
def test_errors_name_their_cause(function, arguments, words):
    with pytest.raises(ValueError, match=words):
        function(*arguments)
