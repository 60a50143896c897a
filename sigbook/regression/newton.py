"""Newton's method, for the convex cost of a linear classifier. Begin with `minimise`.

Near a point p the cost is about  cost + gradientᵀδ + ½·δᵀHδ,  where H is the Hessian. That is least at
the Newton step, which solves H·δ = −gradient, and there it has fallen by half of

    the decrement, −gradientᵀδ.

So the decrement says how far the cost is above its minimum, and tells the method when to stop. Far from
the minimum the whole step may overshoot, so it is halved until the cost falls.

With few coefficients and tame data that is all that happens. `WorkingHessian` deals with the other cases:
it reuses a Hessian that is expensive to compute, and damps one that gives wild steps.

The coefficients p, a step and a gradient are all vectors of length `likelihood.size`.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri

from ..kernels import TINY
from .likelihood import Likelihood

# Ordinary data take about ten steps. Far outliers with very unequal weights can take hundreds.
MAX_STEPS = 1000

# Shortening a step. The features are standardised, so a change of 10 in a coefficient takes a typical
# probability from even odds to near certainty. No step is longer than that plus the largest coefficient.
LONGEST_STEP = 10
MAX_HALVINGS = 100  # a far outlier needs a far shorter step: some 40 halvings if it is 10¹² times too large
ROUNDING = 1e-14  # the relative rounding error of a sum over the observations, such as the cost

# Reusing a Hessian.
COEFFICIENTS_PER_REUSE = 20  # for every so many coefficients, a Hessian takes as long as one more gradient
MOST_REUSES = 20  # after so many steps it is too far out of date, however expensive a new one is
NEGLECT = 0.3  # a rough Hessian skips the terms below this share of the mean, which are most of them

# Damping. It sets in when a step has to be cut to less than 1/CUT_SHORT of its length, and is divided by
# SHRINK after each step that does not, so that Newton's own quick convergence soon returns.
CUT_SHORT = 10
SHRINK = 10

# Factorising a Hessian that is singular, or nearly.
ROUNDING_PER_ROW = 1e-15  # each row of the factorisation adds about this much relative error
LEAST_CURVATURE = 1e-100  # stands in for a curvature of 0, and is large enough that no step overflows

# A function that takes a vector v and returns H⁻¹v, for some Hessian H.
Solver = Callable[[np.ndarray], np.ndarray]


def minimise(likelihood: Likelihood, p: np.ndarray, tolerance: float) -> tuple[np.ndarray, bool]:
    """Step from p until the decrement is below `tolerance`. Return the point, and whether it converged.

    One tail and three heads give odds of 3:

    >>> toss = Likelihood(np.ones((1, 2)), np.array([0, 1]), np.array([1.0, 3.0]), classes=2)
    >>> np.exp(minimise(toss, np.zeros(1), 1e-12)[0]).round(9).tolist()
    [3.0]
    """
    hessian = WorkingHessian(likelihood, p)
    cost, gradient = likelihood.evaluate(p)
    for _ in range(MAX_STEPS):
        # 1. Solve H·δ = −gradient for the Newton step.
        newton_step = hessian.newton_step(p, gradient)
        decrement = -gradient @ newton_step

        # 2. Take as much of it as lowers the cost.
        step, new_cost, new_gradient = _backtrack(likelihood, p, newton_step, cost, gradient)

        # 3. Stop if there was next to nothing left to gain. Damping makes the decrement look smaller
        #    than it is, so only an undamped step can show that.
        if decrement > tolerance:
            hessian.adjust_damping(newton_step, step, gradient)
        elif hessian.is_damped:
            hessian.drop_damping()
        else:
            return p + step, True

        # 4. Move on, and remember what the step showed of the cost's curvature.
        hessian.inverse.learn(step, new_gradient - gradient)
        p, cost, gradient = p + step, new_cost, new_gradient
    return p, False


def _backtrack(
    likelihood: Likelihood, p: np.ndarray, step: np.ndarray, cost: float, gradient: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Halve a step from p until the cost falls. Return that step, with the cost and gradient after it.

    `cost` and `gradient` are those at p. If no fraction of the step will do, the step returned is zero.
    """
    # A Hessian that is almost zero gives an enormous step. Cut it to a sane length before trying it.
    longest = LONGEST_STEP + np.abs(p).max()
    step = step / max(1, np.abs(step).max() / longest)
    for _ in range(MAX_HALVINGS):
        new_cost, new_gradient = likelihood.evaluate(p + step)
        # Near the minimum a good step changes the cost by less than its rounding error, so allow for that.
        if new_cost <= cost * (1 + ROUNDING):
            return step, new_cost, new_gradient
        step = step / 2
    return np.zeros_like(step), cost, gradient


def polish(likelihood: Likelihood, p: np.ndarray, tolerance: float, solve: Solver) -> tuple[np.ndarray, bool]:
    """Do what `minimise` does, given a point p and a Hessian (as `solve`) that are close to the final ones.

    So near the minimum there is no need for another Hessian, or to shorten any step. That leaves no use
    for the cost either, which spares a logarithm for every observation.

    >>> toss = Likelihood(np.ones((1, 2)), np.array([0, 1]), np.array([1.0, 3.0]), classes=2)
    >>> np.exp(polish(toss, np.ones(1), 1e-12, solver(np.eye(1)))[0]).round(6).tolist()
    [3.0]
    """
    inverse = CorrectedInverse(solve)
    gradient = likelihood.gradient(p)
    step = inverse.times(-gradient)
    while (decrement := -gradient @ step) > tolerance:
        # Look at the end of the whole step, and work out the next step from there.
        new_gradient = likelihood.gradient(p + step)
        inverse.learn(step, new_gradient - gradient)
        new_step = inverse.times(-new_gradient)
        # If that does not halve the decrement, we were not so close after all: take the careful way.
        is_closing_in = -new_gradient @ new_step < decrement / 2
        if not is_closing_in:
            return minimise(likelihood, p, tolerance)
        p, gradient, step = p + step, new_gradient, new_step
    return p + step, True


class WorkingHessian:
    """What `minimise` uses for the Hessian: one that may be a few steps old, and may be damped.

    Reuse. With many coefficients a Hessian takes as long to compute as many gradients, so it is kept for
    about that many steps. Meanwhile `CorrectedInverse` keeps it roughly up to date.

    Damping. Where probabilities are close to 0 or 1 the Hessian is almost zero, and its step is wild. So
    when a step has had to be cut short, a number is added to the diagonal for a while, as in the
    Levenberg–Marquardt method.
    """

    inverse: "CorrectedInverse"

    def __init__(self, likelihood: Likelihood, p: np.ndarray) -> None:
        """Begin with the Hessian at the start, p."""
        self.likelihood = likelihood
        self.lifetime = 1 + min(likelihood.size // COEFFICIENTS_PER_REUSE, MOST_REUSES)  # in steps
        # A Hessian that will soon be out of date need not be exact, provided that a penalty keeps it
        # positive definite whatever is left out.
        may_be_rough = self.lifetime > 1 and likelihood.penalty is not None
        self.neglect = NEGLECT if may_be_rough else 0.0
        self.damping = 0.0  # what to add to the next Hessian
        self.is_damped = False  # whether anything was added to the present one
        if p.any():
            self._compute(p)
        else:  # The Hessian at zero is cheap. The first steps are long, so it is kept half as long.
            self.inverse = CorrectedInverse(_solver_at_zero(likelihood))
            self.steps_left = (self.lifetime + 1) // 2

    def newton_step(self, p: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """−H⁻¹·gradient. If the Hessian has had its time, it is first replaced by the one at p."""
        if self.steps_left == 0:
            self._compute(p)
        self.steps_left -= 1
        return self.inverse.times(-gradient)

    def adjust_damping(self, proposed: np.ndarray, taken: np.ndarray, gradient: np.ndarray) -> None:
        """Set the damping if the step `taken` was far shorter than the one `proposed`, or else shrink it."""
        if np.abs(taken).max() < np.abs(proposed).max() / CUT_SHORT:
            # Along this direction, a Hessian with this curvature would have proposed the step taken.
            self.damping = -(gradient @ taken) / (taken @ taken + TINY)
            # The present Hessian misled us. Replace it at once, and neglect nothing from now on.
            self.steps_left, self.neglect = 0, 0.0
        else:
            self.damping /= SHRINK

    def drop_damping(self) -> None:
        """Make the next step with a new and undamped Hessian."""
        self.damping, self.steps_left = 0.0, 0

    def _compute(self, p: np.ndarray) -> None:
        """Replace the Hessian by the one at p, with the damping added to its diagonal."""
        hessian = self.likelihood.hessian(p, self.neglect)
        hessian[np.diag_indices_from(hessian)] += self.damping
        self.inverse = CorrectedInverse(solver(hessian))
        self.is_damped = self.damping > 0
        self.steps_left = self.lifetime


class CorrectedInverse:
    """The inverse of an old Hessian, corrected by what the steps since then have shown.

    If a step s changed the gradient by y, then the true Hessian has Hs ≈ y. The BFGS formula (after
    Broyden, Fletcher, Goldfarb and Shanno) alters an inverse M so that it takes y to s, and stays
    symmetric and positive definite. With s and y scaled so that sᵀy = 1, the new inverse is

        (I − syᵀ) M (I − ysᵀ) + ssᵀ.

    >>> inverse = CorrectedInverse(solver(np.eye(2)))
    >>> inverse.learn(step=np.array([1.0, 2]), change=np.array([3.0, 1]))
    >>> inverse.times(np.array([3.0, 1])).round(9).tolist()
    [1.0, 2.0]
    """

    def __init__(self, solve: Solver) -> None:
        """Begin with the inverse that `solve` applies, and no corrections."""
        self.solve = solve
        self.corrections: list[tuple[np.ndarray, np.ndarray]] = []  # the pairs (s, y), oldest first

    def learn(self, step: np.ndarray, change: np.ndarray) -> None:
        """Add the correction for a step that made this change in the gradient."""
        curvature = step @ change
        if curvature > 0:  # The cost is convex, so anything else is rounding error or a step of zero.
            self.corrections.append((step / np.sqrt(curvature), change / np.sqrt(curvature)))

    def times(self, vector: np.ndarray) -> np.ndarray:
        """The corrected inverse times a vector. The formula is applied from the right, with no matrices."""
        # Multiply by each I − ysᵀ, newest first, and keep each sᵀv for the term ssᵀ.
        along_steps = []
        for s, y in reversed(self.corrections):
            along_steps.append(s @ vector)
            vector = vector - along_steps[-1] * y
        # Multiply by the old inverse, M.
        vector = self.solve(vector)
        # Multiply by each I − syᵀ, oldest first, and add its term ssᵀv.
        for (s, y), along in zip(self.corrections, reversed(along_steps), strict=True):
            vector = vector + (along - y @ vector) * s
        return vector


def solver(hessian: np.ndarray) -> Solver:
    """The function v ↦ H⁻¹v, for a Hessian H. The slow part, factorising H, is done only once.

    >>> solver(np.diag([2.0, 4.0]))(np.ones(2)).round(9).tolist()
    [0.5, 0.25]
    """
    factor = _cholesky_factor(hessian)

    def solve(vector: np.ndarray) -> np.ndarray:
        """Solve LLᵀx = vector in two stages. `dtrsv` is the BLAS routine for a triangular system."""
        halfway = dtrsv(factor, vector, lower=True)
        return dtrsv(factor, halfway, lower=True, trans=True)

    return solve


def _solver_at_zero(likelihood: Likelihood) -> Solver:
    """The function v ↦ H⁻¹v for the Hessian at p = 0, without building that Hessian.

    There all T classes are equally likely for every observation. So H is the Kronecker product
    (I − 11ᵀ/T) ⊗ G, where G = Σᵢ wᵢxᵢxᵢᵀ/T has only one row for each feature, and H⁻¹ is (I + 11ᵀ) ⊗ G⁻¹.
    """
    classes, design = likelihood.classes, likelihood.design
    gram = np.zeros((len(design), len(design)))
    for rows in likelihood.chunks():
        weighted = design[:, rows] * np.sqrt(likelihood.weights[rows])
        gram += weighted @ weighted.T
    gram /= classes
    if likelihood.penalty is not None:
        # The penalty's factor for the classes is a multiple of I − 11ᵀ/T too, so the other one joins G.
        over_classes, over_features = likelihood.penalty
        multiple = over_classes[0, 0] / (1 - 1 / classes)
        gram += multiple * over_features
    inverse_factor, _ = dtrtri(_cholesky_factor(gram), lower=True)  # LAPACK's inverse of a triangle
    left, right = np.eye(classes - 1) + 1, inverse_factor.T @ inverse_factor

    def solve(vector: np.ndarray) -> np.ndarray:
        """With the vector laid out as a matrix V, a row for each class, (A ⊗ B)v is AVBᵀ."""
        return (left @ vector.reshape(classes - 1, -1) @ right).ravel()

    return solve


def _cholesky_factor(hessian: np.ndarray) -> np.ndarray:
    """The lower triangular L with LLᵀ = H, once H's diagonal is raised enough to outweigh rounding errors."""
    ridge = (ROUNDING + ROUNDING_PER_ROW * len(hessian)) * hessian.diagonal() + LEAST_CURVATURE
    ridged = hessian.copy()
    ridged[np.diag_indices_from(ridged)] += ridge
    # H is symmetric, and its transpose is in the memory order that LAPACK can work on without a copy.
    return cholesky(ridged.T, lower=True, overwrite_a=True, check_finite=False)
