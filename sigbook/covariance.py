"""The labelled table of covariances that every result offers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .kernels import Array


@np.errstate(all="ignore")
def covariance_table(covariance: Array, stderr: ArrayLike, labels: Sequence[str] | pd.Index) -> pd.DataFrame:
    """Take the correlations from a solver's covariance, in any units, and the sizes from the user's errors.

    So the table agrees with the errors: it is 0 for what was fixed, and NaN for what is undetermined.

    >>> covariance_table(np.array([[4.0, -1.0], [-1.0, 1.0]]), [20, 3], ["a", "b"]).loc["a", "b"].item()
    -30.0
    """
    errors, sizes = np.asarray(stderr, float), np.sqrt(abs(covariance.diagonal()))
    table = covariance / np.outer(sizes, sizes) * np.outer(errors, errors)
    table[errors == 0, :] = table[:, errors == 0] = 0
    return pd.DataFrame(table, labels, labels)
