"""A verdict, a table and some notes, shown alike in a terminal and in a notebook."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


def number(value: object, digits: int = 4) -> str:
    """Round a number for reading. Anything else, such as a date, is shown as it is.

    >>> number(25656.66), number(0.00876111), number(-math.inf), number(math.nan)
    ('25657', '0.008761', '-∞', 'undetermined')
    """
    if not isinstance(value, float):
        return str(value).removesuffix(" 00:00:00")
    if not math.isfinite(value):
        return "undetermined" if math.isnan(value) else "∞" if value > 0 else "-∞"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


@dataclass(frozen=True, repr=False)
class Report:
    """The first row of the table is its header. Every string is shown as text, never as markup."""

    headline: str
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        rows = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.table]
        return "\n".join([self.headline, *rows, *self.notes])

    def _repr_html_(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        def sentence(text: str) -> str:
            return re.sub(r"`(\w+)`", r"<code>\1</code>", escape(text))

        table = ""
        if self.table:
            body = "".join(row(cells, "td") for cells in self.table[1:])
            table = f"<table><thead>{row(self.table[0], 'th')}</thead><tbody>{body}</tbody></table>"
        notes = "".join(f"<p>{sentence(note)}</p>" for note in self.notes)
        # The two classes keep MathJax from typesetting a column named "$x$".
        headline = f"<p><strong>{sentence(self.headline)}</strong></p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{headline}{table}{notes}</div>'


class Reported:
    """Gives a result with a `report` method its display."""

    def report(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.report())

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
