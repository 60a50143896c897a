"""Decide which columns make which curves."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files.table import Table, some
from ..files.values import is_value


class Series(NamedTuple):
    """The complete rows of one curve."""

    places: np.ndarray  # where they stand in the table
    arguments: dict[str, pd.Series]  # x, y, and perhaps weights or trials


class Columns:
    """A long file has a curve for each group, and a wide one has a curve for each column of y."""

    def __init__(self, flags: Namespace) -> None:
        self.trials = int(flags.trials) if (flags.trials or "").isdecimal() else None
        if self.trials == 0:
            raise InputError("--trials needs a column, or a whole number above 0.")
        roles = {"x": flags.x, "weights": flags.weights}
        roles["trials"] = flags.trials if self.trials is None else None
        given = {role: name for role, name in roles.items() if name is not None}
        reading = (flags.sheet, flags.rows, flags.transpose, flags.decimal, flags.dates, flags.missing)
        self.table = table = Table(flags.file, [*given.values(), *flags.by, *flags.y], *reading)
        self.roles = {role: table.find(name) for role, name in given.items()}
        self.ys = [table.find(name) for name in flags.y]
        self.by = [table.find(name) for name in flags.by]
        taken = [*self.roles.values(), *self.by, *self.ys]
        if len(set(taken)) < len(taken):
            raise InputError(f"A column can play only one part, but you chose {some(map(repr, taken))}.")
        if not (flags.x and flags.y):
            self._choose([name for name in table.columns if name not in taken])
        self._read: dict[str, np.ndarray | None] = {}

    def _choose(self, spare: list[str]) -> None:
        """Unless the flags say otherwise, x is the first column of numbers and y is each of the others."""
        table = self.table
        numeric = [name for name in spare if any(map(is_value, table.columns[name]))]
        if "x" not in self.roles and numeric:
            x = self.roles["x"] = next(filter(set(numeric).__contains__, table.measured), numeric[0])
            nameless = is_value(table.header[x]) or (not table.header[x] and len(numeric) > 2 - bool(self.ys))
            if nameless or table.columns[x].count("") > len(table.rows) / 2:
                raise InputError(
                    f"Column {x!r} {'has no name' if nameless else 'is mostly empty'}, "
                    "so it may not be x. Choose one with --x. If each curve is a row, give --transpose, "
                    "and if the file holds more than the table, give --rows FIRST:LAST, header first."
                )
            numeric.remove(x)
        # A column that is mostly words is a remark if there is a better y, and a y in trouble if not.
        self.ys = self.ys or list(filter(set(numeric).__contains__, table.measured)) or numeric
        if "x" not in self.roles or not self.ys:
            besides = " besides that of --by" if self.by else ""
            raise InputError(
                f"A fit needs two columns of numbers{besides}. The file has {some(map(repr, table.columns))}."
            )
        used = {self.roles["x"], *self.ys}
        unused = some(repr(name) for name in spare if name not in used)
        table.notes.append(
            f"Fitting {some(map(repr, self.ys), 3)} against {self.roles['x']!r}."
            + (f" Not used: {unused} (see --y and --by)." if unused else "")
        )

    def curves(self) -> dict[str, tuple[str, Sequence[int]]]:
        """Each curve's name, with its column of y and its places in the table."""
        if not self.by:
            return {y: (y, range(len(self.table.rows))) for y in self.ys}
        groups: dict[str | None, list[int]] = {}
        named: dict[str, tuple[Any, ...]] = {}
        for place, labels in enumerate(zip(*map(self.table.labels, self.by), strict=True)):
            name = None if None in labels else ", ".join(map(str, labels))
            if name is not None and named.setdefault(name, labels) != labels:
                name = repr(labels)  # commas within the labels must not merge two groups
            groups.setdefault(name, []).append(place)
        columns = " or ".join(map(repr, self.by))
        if nameless := groups.pop(None, []):
            self.table.notes.append(f"Left out because {columns} is missing: {self.table.where(nameless)}.")
        if not groups:
            raise InputError(f"Column {columns} is empty, so there are no groups.")
        return {
            f"{group}: {y}" if len(self.ys) > 1 else str(group): (y, places)
            for group, places in groups.items()
            for y in self.ys
        }

    def series(self, y: str, places: Sequence[int]) -> Series:
        names, complete = self.roles | {"y": y}, np.ones(len(places), bool)
        read: dict[str, Any] = {role: self._values(name, places) for role, name in names.items()}
        for role, name in names.items():
            if role != "x" and read[role].dtype.kind == "M":
                raise InputError(f"Column {name!r} holds dates, which only x may. Give --x and --y.")
            if (absent := pd.isna(read[role]) & complete).any():
                rows = self.table.where(np.asarray(places)[absent])
                self.table.notes.append(f"Left out because {name!r} is missing: {rows}.")
                complete &= ~absent
        if not complete.any():
            raise InputError(f"No row has a value in each of {some(map(repr, names.values()))}.")
        if self.trials is not None:
            read["trials"] = np.full(len(places), self.trials)
        arguments = {role: pd.Series(column[complete], name=names.get(role)) for role, column in read.items()}
        return Series(np.asarray(places)[complete], arguments)

    def _values(self, name: str, places: Sequence[int]) -> np.ndarray:
        """Read a column once. If it has a bad cell, read each group apart, so that only one is lost."""
        if name not in self._read:
            try:
                self._read[name] = self.table.values(name)
            except ValueError:
                self._read[name] = None
        whole = self._read[name]
        return self.table.values(name, places) if whole is None else whole[places]
