"""Small rounded tables that read the same under every version of pandas and NumPy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..report import Report, number


def _header_and_rows(data: Any) -> tuple[list[Any], list[Any]]:
    import pandas as pd

    if isinstance(data, pd.Series):
        data = data.to_frame(data.name or "value")
    if isinstance(data, pd.DataFrame):
        if data.index.name or not pd.api.types.is_integer_dtype(data.index):
            data = data.reset_index(names=[name or "" for name in data.index.names])
        return list(data.columns), list(data.itertuples(index=False))
    if isinstance(data, Mapping):
        columns = [[column] if np.ndim(column) == 0 else list(column) for column in data.values()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns have different lengths: {[len(column) for column in columns]}.")
        return list(data), list(zip(*columns, strict=True))
    return [], list(data)


def table(data: Any, columns: Sequence[str] = (), *, title: str = "", digits: int = 4) -> Report:
    """Show a DataFrame, a dictionary of columns or of single values, or rows under the given `columns`.

    Floats are rounded to `digits` significant digits. For any other format, pass strings.

    >>> table({"x": [1, 2], "1/3x": [1 / 3, 1 / 6]}, title="Thirds", digits=2)
    Thirds
    x  1/3x
    1  0.33
    2  0.17
    """

    def text(value: Any) -> str:
        return number(float(value) if isinstance(value, np.floating) else value, digits)

    header, rows = _header_and_rows(data)
    header = list(columns) or header
    if any(len(row) != len(header) for row in rows):
        raise InputError(f"Every row needs one entry for each of the columns {header}.")
    return Report(title, [[text(value) for value in row] for row in (header, *rows)])
