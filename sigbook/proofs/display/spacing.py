"""Widths, small type and rows, so that a display fits the width of a printed page."""

import re
import textwrap

PAGE = 66  # about 14 cm, in the widths of an average symbol
SPECIAL = {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"\sim "}  # a backslash will escape the rest


def width(written: str) -> float:
    """Estimate the width of some LaTeX, by reducing its innermost groups to runs of x."""
    written = re.sub(r"\\text\{([^{}]*)\}", lambda match: "x" * round(0.75 * len(match[1])), written)
    written = re.sub(
        r"\\begin\{(\w+)\}(.*?)\\end\{\1\}", lambda m: max(m[2].split(r"\\"), key=width), written
    )
    written = re.sub(r"\\(left|right|scriptstyle|operatorname|mathrm|,)| ", "", written)
    written = re.sub(r"\\(log|exp|lim|tanh|sum|quad)|[-+=<>&]", "xx", written)
    written = re.sub(r"\\(?!frac)[a-zA-Z]+", "x", written)
    while True:
        shorter = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", lambda m: max(m[1], m[2], key=len) + "x", written)
        if shorter == written:
            shorter = re.sub(r"[_^]\{([^{}]*)\}", lambda match: "x" * round(0.6 * len(match[1])), written)
        if shorter == written:
            shorter = re.sub(r"(?<![}_^])(?<!\\frac)\{([^{}]*)\}", r"\1", written)
        if shorter == written:
            return len(written)
        written = shorter


def small(written: str) -> str:
    """Small type. It has no space around relations and signs, so we put that back."""
    pieces = re.split(r"((?:\\text|[_^])\{[^{}]*\})", written)
    pieces[::2] = [re.sub(r" ([-+=<>]|\\[lgn]eq?) ", r"\\,\1\\,", piece) for piece in pieces[::2]]
    return rf"{{\scriptstyle {''.join(pieces)}}}"


def with_mathematics(words: str, style: str = r"\text") -> str:
    """Words, with any $mathematics$ among them."""
    pieces = words.split("$")
    pieces[::2] = [f"{style}{{{piece}}}" if piece else "" for piece in pieces[::2]]
    return "".join(pieces)


def prose(words: str) -> str:
    return small(with_mathematics(words))


def aligned(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def wrapped(lead: str, items: list[str], room: float) -> list[str]:
    """Rows of small type that list the items."""
    rows = [lead]
    for place, item in enumerate(items):
        if place and 0.85 * width(rows[-1] + item) > room:
            rows.append("")
        rows[-1] += item + (r",\quad " if place + 1 < len(items) else "")
    return [small(row.strip()) for row in rows]


def sentences(words: str) -> list[str]:
    """Rows of small type for words that may quote code."""
    rows = []
    for line in textwrap.wrap(words, round(1.4 * PAGE)):
        pieces = re.split(r"([\\{}$^_#%&~]+)", line)
        pieces[::2] = [rf"\text{{{piece}}}" if piece else "" for piece in pieces[::2]]
        pieces[1::2] = ["".join(SPECIAL.get(each, "\\" + each) for each in piece) for piece in pieces[1::2]]
        rows.append(rf"{{\scriptstyle {''.join(pieces)}}}")
    return rows
