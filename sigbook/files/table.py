"""Find the table among a file's cells, and its columns by name."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from . import values
from .cells import SAMPLE, Rows, data_rows, read_cells
from .values import is_value, option

SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)


def read_table(
    path: str | Path,
    columns: Sequence[str] = (),
    *,
    labels: Sequence[str] = (),
    sheet: str | None = None,
    rows: str | None = None,
    transpose: bool = False,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV or .xlsx file into a DataFrame, indexed by the file's row numbers.

    `columns` names the columns to read as numbers or dates, and `labels` those to keep as text. They
    come back under the names you gave, whatever their letter case in the file. A cell of theirs that
    cannot be read raises a ValueError that gives its row and column. With neither, every column is
    returned, and one that cannot be read stays text. Whatever is skipped is logged as a warning.

    The other options settle what the file does not: the `sheet` of a workbook, the `rows` of the table
    ("17:113", header first), `transpose` if each curve is a row, the `decimal` mark ("." or ","), the
    order in `dates` ("dmy", "mdy" or "ymd"), and more words that mean a `missing` value.

    >>> from sigbook.datasets import FOLDER
    >>> read_table(FOLDER / "nist_rat42.csv", ["Pasture yield"])["Pasture yield"].tolist()[:3]
    [8.93, 10.8, 18.59]
    """
    columns, labels = _listed(columns), _listed(labels)
    table = Table(path, columns + labels, sheet, rows, transpose, decimal, dates, missing)
    read = {name: table.values(name) for name in columns} | {name: table.labels(name) for name in labels}
    for name in () if read else table.columns:
        try:
            read[name] = table.values(name)
        except ValueError as error:
            read[name] = table.labels(name)
            if name in table.measured:
                table.notes.append(f"{error} The column was kept as text.")
    for note in dict.fromkeys(table.notes):
        logging.getLogger("sigbook").warning(note)
    return pd.DataFrame(read, index=table.rows)


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _letters(position: int) -> str:
    """A spreadsheet's name for a column: 0 is A and 26 is AA."""
    return "" if position < 0 else _letters(position // 26 - 1) + chr(ord("A") + position % 26)


def some(items: Iterable[object], most: int = 8) -> str:
    """List the first few of many things."""
    shown = [str(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


class Table:
    """Columns of text, each read only when it is asked for. `notes` says what was skipped or assumed."""

    def __init__(
        self,
        path: str | Path,
        wanted: Sequence[str] = (),
        sheet: str | None = None,
        rows: str | None = None,
        transpose: bool = False,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] = (),
    ) -> None:
        if decimal not in (None, ".", ",") or dates not in (None, "dmy", "mdy", "ymd"):
            raise InputError("decimal must be '.' or ',', and dates must be 'dmy', 'mdy' or 'ymd'.")
        self.decimal, self.dates, self.transpose = decimal, dates, transpose
        self.missing = values.MISSING | {word.strip().casefold() for word in _listed(missing)}
        self.notes: list[str] = []
        cells, separator = read_cells(Path(path).expanduser(), sheet, self.notes)
        if rows is not None:
            if not (ends := re.fullmatch(r"(\d+)(?:[:-](\d*))?", str(rows))):
                raise InputError(f"rows must look like 17:113, or 17: to go on to the end, not {rows!r}.")
            cells = {n: row for n, row in cells.items() if int(ends[1]) <= n <= int(ends[2] or n)}
            if not cells:
                raise InputError(f"The file has nothing in rows {rows}.")
        self.origins = list(cells)
        if transpose:
            turned = enumerate(zip_longest(*cells.values(), fillvalue=""), 1)
            cells = {number: row for number, row in turned if any(row)}

        measured = self._measured(cells)
        header = next(iter(cells)) if rows else self._header(cells, measured, wanted)
        self.rows = self._body(cells, header, check_totals=not rows)
        names = cells.get(header, ())
        for number in self.rows if names and separator else ():
            if any(map(is_value, cells[number][len(names) :])):
                raise InputError(
                    f"Row {number} has {len(cells[number])} fields but the header has {len(names)}. "
                    f"Name every column, and put quotation marks round a value that contains {separator!r}."
                )

        body = zip_longest(names, *(cells[number] for number in self.rows), fillvalue="")
        repeats = Counter(names)
        self.columns: dict[str, Sequence[str]] = {}
        self.positions: dict[str, int] = {}
        for position, column in enumerate(body):
            name = column[0] or self._column(position)
            if repeats[name] > bool(column[0]):
                name = f"{name} ({self._column(position)})"
            if any(column):
                self.columns[name], self.positions[name] = column[1:], position
        self.header = {name: names[at] if at < len(names) else "" for name, at in self.positions.items()}
        self.measured = [name for name, position in self.positions.items() if position in measured]

        # What 1.234 means where its own column does not say: what the other columns or the separator do.
        marks = {mark for name in self.measured for mark in values.decimal_marks(self.columns[name][:SAMPLE])}
        marks = {"."} if separator == "," or (not marks and separator != ";") else marks
        self.usual_mark = marks.pop() if len(marks) == 1 else None

    def _row(self, number: int) -> str:
        return f"column {_letters(number - 1)}" if self.transpose else f"row {number}"

    def _column(self, position: int) -> str:
        return f"row {self.origins[position]}" if self.transpose else _letters(position)

    def _is_word(self, cell: str) -> bool:
        return cell.casefold() not in self.missing and not is_value(cell)

    def _measured(self, cells: Rows) -> set[int]:
        """The positions of the columns that hold more numbers than words."""
        balance: Counter[int] = Counter()
        for row in data_rows(cells.values()) or islice(cells.values(), SAMPLE):
            balance.update({at: 1 if is_value(cell) else -self._is_word(cell) for at, cell in enumerate(row)})
        if not +balance:
            raise InputError("Found no table of numbers." if cells else "The file has no data.")
        return set(+balance)

    def _header(self, cells: Rows, measured: set[int], wanted: Sequence[str]) -> int:
        """The row above the numbers that names them best, or 0 if a pair of columns has no names."""
        keys, ranks = set(map(_key, wanted)), []
        for number, row in islice(cells.items(), SAMPLE):
            filled = [cell for at, cell in enumerate(row) if cell and at in measured]
            words = set(filter(self._is_word, filled))
            if not words and sum(map(is_value, filled)) > len(measured) / 2:
                break
            if words and len(filled) >= len(measured) / 2 and sum(map(bool, row)) > 1:
                names = {cell for cell in row if self._is_word(cell) and cell[0] not in "(["}  # not units
                ranks.append((len(keys.intersection(map(_key, row))), len(filled), len(names), number))
        if ranks:
            return max(ranks)[-1]
        if len(measured) > 2 or any(map(self._is_word, row)):
            raise InputError(
                f"Found no column names above the numbers in {self._row(number)}. If each curve is a row, "
                f"give --transpose (transpose=True). To say where the table is, header first, give "
                f"{option('rows', 'FIRST:LAST')}."
            )
        return 0

    def _body(self, cells: Rows, header: int, check_totals: bool) -> list[int]:
        """The rows under the header, without the units or remarks that may stand before and after them."""
        below = [number for number in cells if number > header]
        first, last = (
            next((number for number in order if any(map(is_value, cells[number]))), 0)
            for order in (below, reversed(below))
        )
        if not first:
            raise InputError(f"There are no numbers under the header in {self._row(header)}.")
        skipped = [number for number in cells if number != header and not first <= number <= last]
        if skipped:
            quoted = (f"{self._row(n)} ({' '.join(filter(None, cells[n]))[:30]!r})" for n in skipped)
            self.notes.append(f"Skipped as titles, units or remarks: {some(quoted)}.")
        body = [number for number in below if first <= number <= last]
        for cell in cells[last] if check_totals else ():
            if SUMMARY.fullmatch(cell) and sum(cell in cells[number] for number in body) == 1:
                raise InputError(
                    f"{self._row(last).capitalize()} is a summary ({cell!r}), not a measurement. "
                    f"Delete it, or end the table before it with {option('rows', 'FIRST:LAST')}."
                )
        return body

    def find(self, name: str) -> str:
        """A column's name in the file. Letter case, spaces and underscores matter only to break a tie."""
        if name in self.columns:
            return name
        found = [own for own, written in self.header.items() if _key(name) in (_key(own), _key(written))]
        if len(found) != 1:
            problem = "Several columns are" if found else "No column is"
            raise InputError(
                f"{problem} named {name!r}. Choose from {some(map(repr, found or self.columns), 20)}."
            )
        return found[0]

    def where(self, places: Iterable[int]) -> str:
        """Name, as the file does, the rows at these places in the table."""
        return some(self._row(self.rows[at]) for at in places)

    def labels(self, name: str) -> np.ndarray:
        """A column as text, with None for an empty cell."""
        cells = self.columns[self.find(name)]
        seen: dict[str, str] = {}
        for label in dict.fromkeys(cells):
            if (twin := seen.setdefault(_key(label).rstrip("."), label)) != label:
                self.notes.append(f"In column {name!r}, {twin!r} and {label!r} count as different labels.")
                break
        return np.array([str(cell) or None for cell in cells], dtype=object)

    def values(self, name: str, places: Sequence[int] | None = None) -> np.ndarray:
        """A column, or its cells at some places, as numbers or dates. Missing cells are NaN or NaT."""
        column = self.columns[self.find(name)]
        places = range(len(column)) if places is None else places
        present = np.array([column[at].casefold() not in self.missing for at in places])
        cells = [column[at] for at in compress(places, present)]
        first = next(filter(is_value, cells), "")
        try:
            if values.DATE.fullmatch(first) or (
                len(cells) > 2 and all(map(values.COMPACT_DATE.fullmatch, cells))
            ):
                read = values.read_dates(cells, self.dates)
            elif values.CLOCK.fullmatch(first):
                read = values.read_hours(cells)
                self.notes.append("Times such as 1:30:00 were read as hours.")
            else:
                read = values.read_numbers(cells, self.decimal, self.usual_mark)
        except values.BadCell as error:
            cell, problem = error.args
            row = self.where([next(at for at in places if column[at] == cell)])
            kind = "row" if self.transpose else "column"
            raise InputError(f"In {row}, {kind} {name!r}: {cell[:40]!r} {problem}.") from None
        dated = read.dtype.kind == "f" and "date" in _key(name).split()
        if dated and cells and read.min() > 20_000 and read.max() < 60_000:  # dates that lost their format
            read = pd.to_datetime(read, unit="D", origin="1899-12-30").to_numpy()
            self.notes.append(f"The numbers in column {name!r} were read as a spreadsheet's dates.")
        filled = np.full(len(places), None, read.dtype)
        filled[present] = read
        return filled
