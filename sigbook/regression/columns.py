"""Turn arrays and tables of features into a matrix of numbers, alike for fitting and for predicting.

A pandas category with L levels becomes L − 1 columns of zeros and ones, which compare each level with
the first. Plain text is refused, since one typing error would turn a column of numbers into categories.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..errors import InputError
from ..inputs import numbers


def select(table: pd.DataFrame, keys: list[Hashable]) -> pd.DataFrame:
    """The named columns of a table.

    >>> select(pd.DataFrame({"a": [1], "b": [2]}), ["b"]).shape
    (1, 1)
    """
    for key in keys:
        if key not in table.columns:
            raise InputError(
                f"There is no column {key!r}. The table has: {', '.join(map(str, table.columns))}."
            )
    return table[keys]


def _table(X: Any) -> pd.DataFrame:
    """Any features as a table, without copying an array. A flat sequence is one column."""
    if isinstance(X, pd.DataFrame | dict):
        table = pd.DataFrame(X)
        if not table.columns.is_unique:
            raise InputError(f"Two columns share the name {table.columns[table.columns.duplicated()][0]!r}.")
        return table
    if isinstance(X, pd.Series | pd.Categorical):
        column = pd.Series(X)
        return column.to_frame("x" if column.name is None else column.name)
    if issparse(X):
        raise InputError("X is a sparse matrix. Convert it with .toarray().")
    try:
        array = np.atleast_1d(np.asanyarray(X))
    except ValueError:
        raise InputError("The rows of X differ in length.") from None
    if array.ndim > 2:
        raise InputError(f"X needs a row for each observation, but it has {array.ndim} dimensions.")
    names = ["x"] if array.ndim == 1 else [f"x{j}" for j in range(array.shape[1])]
    return pd.DataFrame(array, columns=names, copy=False)


@dataclass(frozen=True)
class Columns:
    """The features that a model was fitted to, and the levels of those that are categories.

    >>> X = pd.DataFrame({"dose": [1, 2], "sex": pd.Categorical(["f", "m"])})
    >>> columns = Columns.of(X)
    >>> columns.names, columns.matrix({"sex": ["m"], "dose": [5]}).tolist()
    (['dose', 'sex = m'], [[5.0, 1.0]])
    """

    keys: list[Hashable]
    levels: dict[Hashable, pd.Index]
    named: bool

    @classmethod
    def of(cls, X: Any, rows: Any = slice(None)) -> "Columns":
        """Read the layout of X. Only the levels that occur in `rows` count."""
        table = _table(X)
        levels = {
            key: table[key].iloc[rows].cat.remove_unused_categories().cat.categories
            for key, dtype in table.dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }
        return cls(list(table.columns), levels, isinstance(X, pd.DataFrame | pd.Series | dict))

    @property
    def names(self) -> list[str]:
        """A name for each column of `matrix`."""
        names = []
        for key in self.keys:
            names += (
                [f"{key} = {level}" for level in self.levels[key][1:]] if key in self.levels else [str(key)]
            )
        return names

    def finite_matrix(self, X: Any) -> np.ndarray:
        """As `matrix`, for rows at which to predict. They may hold missing values, but no infinite one."""
        matrix = self.matrix(X)
        if np.isinf(matrix).any():
            raise InputError("X holds an infinite value.")
        return matrix

    def matrix(self, X: Any, rows: Any = slice(None)) -> np.ndarray:
        """X as floats, with NaN for what is missing. A table is read by name, and an array by position."""
        table = _table(X)
        if self.named and isinstance(X, pd.DataFrame | dict):
            table = select(table, self.keys)
        elif table.shape == (len(self.keys), 1) and np.ndim(X) == 1:
            table = table.T
        if table.shape[1] != len(self.keys):
            raise InputError(f"The model has {len(self.keys)} features, but X has {table.shape[1]}.")
        table = table.iloc[rows]
        if not self.levels and all(dtype.kind in "fiub" for dtype in table.dtypes):
            return np.asarray(table.astype(float))
        return np.column_stack([self._encode(key, table.iloc[:, j]) for j, key in enumerate(self.keys)])

    def _encode(self, key: Hashable, column: pd.Series) -> np.ndarray:
        if key not in self.levels:
            return numbers(
                column, f"Column {key!r}", ' If it names groups, convert it with .astype("category").'
            )
        codes = self.levels[key].get_indexer(column)
        unknown = column[(codes < 0) & column.notna()]
        if len(unknown):
            raise InputError(
                f"Column {key!r} holds {unknown.tolist()[0]!r}, a level that the fit did not see."
            )
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(self.levels[key])))
