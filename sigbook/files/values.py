"""Read a column of text as numbers, dates or elapsed times.

A column is read as a whole, because one cell can settle another: 0,5 shows that 1,234 is a little
over one, and 25/04/2020 shows that 03/04/2020 is in April. What nothing settles is refused.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..errors import InputError

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—", "."}

_GAPS = " '’"  # between thousands, whichever the decimal mark
_NUMBER = r"[-+−]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)? ?%?"
NUMBER = {
    ".": re.compile(_NUMBER.format(mark=".", groups="," + _GAPS)),
    ",": re.compile(_NUMBER.format(mark=",", groups="." + _GAPS)),
}
PLAIN = {".": str.maketrans("−", "-", ",%" + _GAPS), ",": str.maketrans("−,", "-.", ".%" + _GAPS)}
DOUBTFUL = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3} ?%?")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"((?:[T ,]+\d\d?:\d\d[\d:.]* ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?)"
YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME}", re.I)
DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}[-/]\d\d?|\d\d?[- ]{_MONTH}[- ]\d\d"
    rf"|([a-z]+,? )?({_DAY}[- ]?)?{_MONTH}[-, ]*({_DAY},? )?\d{{4}}){_TIME}|{YEAR_LAST.pattern}",
    re.I,
)
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
CLOCK = re.compile(r"\d+:[0-5]\d:[0-5]\d(\.\d+)?")


class Stored(str):
    """A number that a workbook holds as a number, so that its decimal point is beyond doubt."""


class BadCell(InputError):
    """Its arguments are the cell's text and what is wrong with it. The table adds where it is."""


def option(name: str, value: str) -> str:
    """Spell an option for both kinds of user."""
    return f"--{name} {value} ({name}={value!r} in Python)"


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return any(pattern.fullmatch(cell) for pattern in (NUMBER["."], NUMBER[","], DATE, CLOCK))


def decimal_marks(cells: Iterable[str]) -> Iterable[str]:
    """The decimal mark of each cell that can be read in only one way."""
    for cell in cells:
        marks = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1 and not isinstance(cell, Stored):
            yield marks[0]


def read_numbers(cells: list[str], decimal: str | None, usual: str | None) -> np.ndarray:
    """`decimal` is the mark that the user gave, and `usual` the one that the rest of the file suggests."""
    mark = decimal or next(iter(decimal_marks(cells)), usual)
    if not decimal:
        grouped = [c for c in cells if ("," in c and mark != ",") or ("." in c and mark != ".")]
        grouped = [c for c in grouped if not isinstance(c, Stored) and NUMBER[mark or "."].fullmatch(c)]
        if grouped and all(map(DOUBTFUL.fullmatch, grouped)):  # 1,234,567 or 1,234.5 would settle it
            sign = "," if "," in grouped[0] else "."
            raise BadCell(
                grouped[0],
                f"is ambiguous. Give {option('decimal', sign)} if {sign!r} is the decimal mark, "
                f"or --decimal {'.' if sign == ',' else ','} if it marks thousands",
            )
    numbers = np.array([_number(cell, "." if isinstance(cell, Stored) else mark or ".") for cell in cells])
    if not np.isfinite(numbers).all():
        raise BadCell(cells[np.isfinite(numbers).argmin()], "is too large to be a measurement. Correct it")
    if any(cell.endswith("%") for cell in cells):
        for cell, number in zip(cells, numbers, strict=True):
            if number and not cell.endswith("%"):
                raise BadCell(cell, "has no % sign, but others in its column do. Write them all alike")
    return numbers


def _number(cell: str, mark: str) -> float:
    if NUMBER[mark].fullmatch(cell):
        return float(cell.translate(PLAIN[mark]))
    if any(decimal_marks([cell])):
        raise BadCell(cell, f"does not use the column's decimal mark, {mark!r}. Write them all alike")
    raise BadCell(
        cell, f"is not a number. Correct it, or leave such cells out with --missing {cell[:40]!r} (missing=)"
    )


def read_dates(cells: list[str], order: str | None) -> np.ndarray:
    """`order` is "dmy", "mdy" or "ymd". It applies to dates such as 03/04/2020 and 03/04/20."""
    parts = {cell: match.groups() for cell in cells if (match := YEAR_LAST.fullmatch(cell))}
    orders = [order] if order else ["dmy", "mdy"]
    short = [fields for fields in parts.values() if len(fields[2]) == 2]
    if not order and len({f[2] for f in short}) > len({f[0] for f in short}):
        orders.append("ymd")  # in 20/01/22, 20/01/23, ... it is the last field that moves like a day

    def read(order: str) -> pd.DatetimeIndex:
        spelt = {cell: cell for cell in cells if DATE.fullmatch(cell) or COMPACT_DATE.fullmatch(cell)}
        for cell, fields in parts.items():
            year, month, day = (int(fields[order.index(letter)]) for letter in "ymd")
            year += 0 if year > 99 else 1900 if year > 68 else 2000
            spelt[cell] = f"{year}-{month:02}-{day:02}{fields[3]}" if month <= 12 and day <= 31 else ""
        dates = pd.to_datetime([spelt.get(c, "") for c in cells], format="mixed", utc=True, errors="coerce")
        return dates.tz_localize(None)

    best, *others = sorted(map(read, orders if parts else ["ymd"]), key=lambda dates: dates.isna().sum())
    if best.hasnans:
        raise BadCell(cells[best.isna().argmax()], "is not a date like the rest. Write it as 2020-01-31")
    for other in others:
        if not other.hasnans and not other.equals(best):
            at = (other != best).argmax()
            raise BadCell(
                cells[at],
                f"could be {best[at]:%d %B %Y} or {other[at]:%d %B %Y}. "
                f"Give the order of day, month and year: {option('dates', 'dmy')}, mdy or ymd",
            )
    return best.to_numpy()


def read_hours(cells: list[str]) -> np.ndarray:
    """Plate readers write elapsed time as 26:30:00, which is 26.5 hours."""
    for cell in cells:
        if not CLOCK.fullmatch(cell):
            raise BadCell(cell, "is not a time like the rest. Write it as hours:minutes:seconds")
    hours = (pd.to_timedelta(cells) / pd.Timedelta(hours=1)).to_numpy()
    back = np.diff(hours, prepend=hours[0]) < -12
    if back.any() and hours[0] > 12 and hours.max() < 24:
        raise BadCell(cells[back.argmax()], "looks like a time of day after midnight. Add the dates")
    return hours
