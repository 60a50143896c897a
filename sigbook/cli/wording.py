"""The fitter speaks of keywords and of positions in an array. Here they are flags and rows of a file."""

from dataclasses import dataclass, replace
from typing import Any

from ..files.table import Table
from ..notes import Detail, ForPython, Note, Option, Place
from ..report import Report


@dataclass(frozen=True)
class Wording:
    table: Table
    places: Any  # for each value that the fitter was given, its place in the table
    details: bool = True

    def sentence(self, text: object) -> str:
        return text.worded(self._part) if isinstance(text, Note) else str(text)

    def error(self, error: Exception) -> str:
        return self.sentence(error.args[0] if len(error.args) == 1 else error)

    def report(self, report: Report) -> Report:
        notes = [self.sentence(note) for note in report.notes]
        return replace(report, headline=self.sentence(report.headline), notes=notes)

    def _part(self, part: object) -> object:
        match part:
            case Option(name):
                return "--" + name.replace("_", "-")
            case Place(positions):
                return "in " + self.table.where(self.places[position] for position in positions)
            case ForPython():
                return ""
            case Detail() if not self.details:
                return ""
        return part
