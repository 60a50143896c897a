"""Sentences that keep their parts, so that the command line can word them for its flags and files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Option:
    """A keyword that the reader could give."""

    name: str
    value: str = "True"

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


@dataclass(frozen=True)
class Place:
    """Where some values stand in the input."""

    positions: Sequence[int]
    remark: str = ""  # on how positions are counted

    def __str__(self) -> str:
        shown = [*map(str, self.positions[:10]), "…"][: len(self.positions)]
        return f"at position {', '.join(shown)}{self.remark}"


class ForPython(str):
    """Advice that only a caller in Python can follow."""


class Detail(str):
    """A figure that is left out when one note speaks for many curves."""


class Note(str):
    """A string, worded for a caller in Python, that remembers the parts which filled its blanks.

    >>> note = Note("Try {option}.", option=Option("mirror"))
    >>> note, note.worded(lambda option: f"--{option.name}")
    ('Try mirror=True.', 'Try --mirror.')
    """

    template: str
    parts: dict[str, object]

    def __new__(cls, template: str = "", /, **parts: object) -> Self:
        note = super().__new__(cls, template.format(**parts) if parts else template)
        note.template, note.parts = template, parts
        return note

    def worded(self, word: Callable[[object], object]) -> str:
        """The sentence, with each part as `word` puts it."""
        return str(Note(self.template, **{name: word(part) for name, part in self.parts.items()}))
