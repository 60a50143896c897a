"""A verdict, a table and some notes, shown alike in a terminal and in a notebook."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .notes import Note, Option

# Every status of every result, with the words that follow it in a report. The first few are in the order
# in which a curve is tested for them.
EXPLANATIONS = {
    "ok": ".",
    "too few distinct x": ": {distinct} different x cannot determine {free} parameters. The curve is right "
    "at those x, and arbitrary between them. Measure at more x, or fix a parameter.",
    "flat": ": the data show no rise or fall beyond their noise, so there is no S-curve to describe, only a "
    "level of about {level}. Measure over a wider range of x, or more precisely.",
    "step": ": the best curve is a jump {jump}, so the data cannot say how steep it is or exactly where it "
    "bends. The intervals say what they rule out. Measure more closely there, or fix `rate`.",
    "no plateau": ": the data lie on a straight line, with neither plateau in sight. The curve still "
    "describes them. Fix `lower` and `upper`, or measure over a wider range of x.",
    "no upper plateau": " is in sight, so neither it nor the center can be estimated. The curve still "
    "describes the data{and_intervals}. Fix `upper`, or measure at {towards_upper} x.",
    "no lower plateau": " is in sight, so neither it nor the center can be estimated. The curve still "
    "describes the data{and_intervals}. Fix `lower`, or measure at {towards_lower} x.",
    "sharp corner": ": the best curve grows exponentially and then stops dead, which takes an infinite "
    "`shape` and `rate`. The plateaus still hold. Fix `shape`, or try {mirror}.",
    "not S-shaped": ": the readings {turn}, and no S-curve turns back. Fit only the readings on one side of "
    "that x, or give a model of your own that can turn.",
    "undetermined": ": other values of {undetermined} fit the data equally well. Predictions within the data "
    "still hold. Fix one of these, or measure at more x.",
    "not converged": ": the solver was still moving when it stopped, so the best fit may lie at infinity. "
    "{remedy}",
    "zero variance": ": where the spread is 0, the individuals differ no more than noise would make them. "
    "That does not prove them alike, but a model without that spread fits as well.",
    "perfect correlation": ": in the best fit one random parameter follows exactly from the others, so the "
    "data show fewer kinds of difference than the model allows. The curves hold. Try letting fewer vary.",
    "separated": ": the features, alone or with the groups, predict some outcomes perfectly, so there is no "
    "finite best fit.",
    "collinear": ": the data cannot tell the undetermined terms apart. Leave out each column that is "
    "constant or follows from the others.",
}
STATUSES = tuple(EXPLANATIONS)


def explain(status: str, **facts: object) -> str:
    """What happened, what can still be said, and what would help. `facts` fill the blanks.

    >>> explain("not converged", remedy="Try another start.")[-32:]
    ' at infinity. Try another start.'
    """
    return Note(status[0].upper() + status[1:] + EXPLANATIONS[status], mirror=Option("mirror"), **facts)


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
