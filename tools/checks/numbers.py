"""A number that the prose, a caption or alt text quotes agrees with one that the chapter computes.

Most need nothing from the author: a nearby cell prints the number, or has it in its code. The refresh
remembers which one it was, so that another number in the same table cannot stand in for it later.
Any other number has a note, in a comment in the same cell. docs/contributing.md shows the three kinds.

To see what each number was taken to stand for: python -m tools.checks.numbers NOTEBOOK
"""

import ast
import hashlib
import itertools
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import nbformat

from ..chapters import describe, tags
from .numerals import Numeral, numerals

BEFORE, AFTER = 4, 2  # "nearby" is this many code cells, not counting an exercise's key and blank answer
MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
NOT_QUANTITIES = re.compile(
    "|".join(
        [
            r"(`+)[^`]*\1|<!--.*?-->|</?(?:a|br|details|summary|img)\b[^<>]*>",  # code, notes and tags
            r"(?:\[\d+)?\]\([^)]*\)|https?://\S+",  # addresses, and chapters linked by number
            r"^## Sources\b.*",
            r"(?:^#+|^|\|) *\w{1,2}\. ",  # the number of a heading or of an item in a list
            r"\b(?:[Cc]hapter|[Ee]xercise|[Ff]igure|[Pp]art)s?\s+\[?[\w.]*\d(?:,?\s+(?:to\s+|and\s+|or\s+)?[\d.]*\d)*",
            rf"\b\d\d?\s+{MONTH}(?:\s+\d{{4}})?|{MONTH}\s+\d{{4}}",
            r"(?:(?<=[a-z],\s)|(?<=\())(?:1[5-9]|20)\d\d(?=[);])",  # the year of a citation
            r"(?<!10)\^\{[^{}]*\}|(?<!10)\^\d|_\{[^{}]*\}|\\t?frac\d\d",  # subscripts and exponents
        ]
    ),
    re.S | re.M,
)
NUMBER = r"[-−]?\d[^\s=]*?(?: (?:thousand|million|billion))?"
NOTE = re.compile(
    rf'(?:<!--|^ *#) *(?:(?P<number>{NUMBER}) = |"(?P<phrase>[^"\n]+)" if |'
    rf"(?P<given>{NUMBER}(?:, {NUMBER})*) from )(?P<rest>.+?) *(?:-->|$)",
    re.M,
)


@dataclass(frozen=True)
class Source:
    """A number that a cell prints or holds. `anchor` names its cell, line and column, whatever its value."""

    value: Decimal
    anchor: str
    line: str
    is_code: bool

    def supports(self, numeral):
        if self.is_code:  # code has many numbers and no rounding, so a near miss is a coincidence
            return abs(self.value) in map(abs, numeral.readings)
        return numeral.agrees_with(self.value)


@dataclass(frozen=True)
class Quote:
    """A number on the page. `key` names it by the words around it."""

    numeral: Numeral
    key: str
    context: str


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _skeleton(text):
    """A text with its numbers and spacing taken out."""
    for each in reversed(numerals(text)):
        text = f"{text[: each.start]}#{text[each.end :]}"
    return " ".join(text.split())


def _is_figure(output):
    data = output.get("data", {})
    return "image/png" in data or data.get("text/markdown", "").startswith("**Figure.**")


def _plain(output):
    return output.get("text") or output.get("data", {}).get("text/plain", "")


def wording(cell):
    """What the author wrote for the reader: Markdown, or a code cell's captions and alt text."""
    if cell.cell_type != "code":
        return cell.source
    return "\n".join(_plain(output) for output in cell.outputs if _is_figure(output))


def _constants(cell, kinds):
    try:
        nodes = ast.walk(ast.parse(cell.source))
    except SyntaxError:  # a cell with IPython's magics
        return []
    return [node for node in nodes if isinstance(node, ast.Constant) and type(node.value) in kinds]


def _typed_in_strings(cell):
    return {each.text for node in _constants(cell, [str]) for each in numerals(node.value)}


def quotes(cell):
    """The numbers that the author typed, and not a formatted string. Those of an exercise are its data."""
    if "exercise" in tags(cell):
        return []
    text = NOT_QUANTITIES.sub(lambda match: " " * len(match[0]), wording(cell))
    phrases = [r"\s+".join(map(re.escape, note["phrase"].split())) for note in notes(cell) if note["phrase"]]
    vouched = [range(*match.span()) for phrase in phrases for match in re.finditer(phrase, wording(cell))]
    formulas = [range(*match.span()) for match in re.finditer(r"\$\$.*?\$\$|\$[^$]+\$", text, re.S)]
    typed = _typed_in_strings(cell) if cell.cell_type == "code" else None
    found, seen = [], Counter()
    for each in numerals(text):
        if any(each.start in phrase for phrase in vouched):
            continue
        if typed is not None and not any(each.text.startswith(one) for one in typed):
            continue
        before, after = text[: each.start].split(), text[each.end :].split()
        words = re.sub(r"[-−]?\d[\d.,]*", "#", " ".join([*before[-2:], "#", *after[:2]]))
        seen[words] += 1
        quote = Quote(
            each, _digest(f"{words} {seen[words]}"), " ".join([*before[-4:], each.text, *after[:3]])
        )
        # Small whole numbers are the constants of a formula, or the 0, 1 and 2 of any sentence.
        small = 10 if any(each.start in formula for formula in formulas) else 2
        is_small = re.fullmatch(r"[-−]?\d+", each.text) and abs(each.value) <= small
        if not is_small or quote.key in cell.metadata.get("quotes", {}):
            found.append(quote)
    return found


def _sources_in(cell, text, is_code=False, skip=frozenset()):
    lines, seen = text.strip().splitlines(), Counter()
    heading = _skeleton(" ".join([*cell.source.splitlines()[:1], *lines[:1]]))
    for line in lines:
        row = _digest(heading + _skeleton(line))
        for each in numerals(line):
            seen[row] += 1
            for value in sorted(each.readings):
                if each.text not in skip:
                    yield Source(value, f"{row}.{seen[row]}", line.strip(), is_code)


def sources(cell):
    """The numbers that a cell prints, then those in its code. An exercise's question counts as code."""
    if cell.cell_type != "code":
        return list(_sources_in(cell, cell.source, is_code=True)) if "exercise" in tags(cell) else []
    found, lines = [], cell.source.splitlines()
    for output in cell.outputs:
        found += _sources_in(
            cell, _plain(output), skip=_typed_in_strings(cell) if _is_figure(output) else set()
        )
    for number in sorted({node.lineno for node in _constants(cell, [int, float])}):
        code = re.sub(r"""(["']).*?\1|#.*""", "", lines[number - 1]).replace(",", ", ")
        found += _sources_in(cell, code, is_code=True)
    return found


def _nearby(cells, place):
    """The places of the cells that may support one, nearest first."""
    useful = [
        number
        for number, cell in enumerate(cells)
        if (cell.cell_type == "code" or "exercise" in tags(cell)) and not tags(cell) & {"key", "answer"}
    ]
    before = [number for number in useful if number <= place][-BEFORE:]
    after = [number for number in useful if number > place][:AFTER]
    return sorted(before + after, key=lambda number: abs(number - place + 0.25))


def notes(cell):
    return list(NOTE.finditer(cell.source))


def _noted(cell):
    listed = (note["number"] or note["given"] or "" for note in notes(cell))
    return {_bare(text) for each in listed for text in each.split(", ") if text}


def _bare(text):
    return re.sub(r"\s+per\s?cent", "%", text).replace("−", "-").replace("\\%", "%").replace(" ", "")


def _found_nearby(quote, nearby):
    """The sources that agree with a quote in the nearest cell that has any. Output goes before code."""
    for is_code, available in itertools.product((False, True), nearby):
        if found := [each for each in available if each.is_code == is_code and each.supports(quote.numeral)]:
            return found
    return []


def _matches(notebook):
    """For each cell, its quotes that have no note, each with the sources that it stands for.

    Those are the ones that the last refresh found, if they are still there, and otherwise those nearby.
    A number of three digits or more may also repeat one that is quoted elsewhere, as in a summary.
    """
    cells, matches, repeats = notebook.cells, [], defaultdict(list)
    available = [sources(cell) for cell in cells]
    for place, cell in enumerate(cells):
        remembered, nearby = cell.metadata.get("quotes", {}), [available[n] for n in _nearby(cells, place)]
        matches.append({})
        for quote in (each for each in quotes(cell) if _bare(each.numeral.text) not in _noted(cell)):
            anchors = remembered.get(quote.key, "").split()
            found = [source for each in available for source in each if source.anchor in anchors]
            matches[-1][quote] = found = found or _found_nearby(quote, nearby)
            if len(re.sub(r"\D", "", quote.numeral.text)) >= 3:
                repeats[_bare(quote.numeral.text)] += [each for each in found if each.supports(quote.numeral)]
    return [
        {quote: found or repeats[_bare(quote.numeral.text)] for quote, found in each.items()}
        for each in matches
    ]


def remember(notebook):
    """Write into each cell's metadata which number each of its quotes stands for."""
    for cell, found in zip(notebook.cells, _matches(notebook), strict=True):
        anchors = {
            quote.key: " ".join(sorted({s.anchor for s in its})) for quote, its in found.items() if its
        }
        cell.metadata.pop("quotes", None)
        cell.metadata.update({"quotes": anchors} if anchors else {})


def _faults_in_notes(cell):
    text = re.sub(r"<!--.*?-->", "", wording(cell), flags=re.S)
    for number in sorted(_noted(cell) - {_bare(each.text) for each in numerals(text)}):
        yield f"a note speaks of {number}, which the text does not quote"
    for note in notes(cell):
        if note["phrase"] and note["phrase"] not in " ".join(text.split()):
            yield f'a note speaks of "{note["phrase"]}", which the text does not say'
        if not note["given"] and re.fullmatch(r"[-\d._e]+|True", note["rest"]):
            yield f"the note {note[0]} computes nothing"


def _faults_in_references(cell, folder):
    """A number said to be from another chapter must be one that chapter prints."""
    for note in notes(cell):
        if note["given"] and (chapter := re.fullmatch(r"chapter (\d+)", note["rest"])):
            books = (
                nbformat.read(path, as_version=4) for path in folder.glob(f"{int(chapter[1]):02}_*.ipynb")
            )
            printed = [
                each for book in books for other in book.cells for each in sources(other) if not each.is_code
            ]
            for number in numerals(note["given"]):
                if not any(each.supports(number) for each in printed):
                    yield f"{note['rest']} does not print {number.text}"


def unsupported(notebook, folder):
    """Yield a complaint for each quoted number that neither agrees with its source nor has a note."""
    for cell, found in zip(notebook.cells, _matches(notebook), strict=True):
        faults = [*_faults_in_notes(cell), *_faults_in_references(cell, folder)]
        for quote, its in found.items():
            number = quote.numeral.text
            if its and not any(source.supports(quote.numeral) for source in its):
                faults.append(
                    f'{number} in "{quote.context}" stood for what is now {its[0].value} in '
                    f'"{its[0].line}". Correct it, or say what it stands for in a note'
                )
            elif not its:
                faults.append(
                    f'no nearby cell shows the {number} in "{quote.context}". Correct it, or add a note: '
                    f'"{number} = expression" or "{number} from somewhere"'
                )
        yield from (f"{describe(notebook, cell)}: {fault}" for fault in faults)


def question(note):
    """The Python whose value settles a note, or None for a number that the chapter does not compute."""
    return None if note["given"] else f"{'bool' if note['phrase'] else 'float'}({note['rest']})"


def disagreement(cell, note, answer):
    """What is wrong with a note, given the kernel's answer to its question, or None."""
    if note["phrase"]:
        return None if answer == "True" else f'"{note["phrase"]}" is not so: {note["rest"]} is false'
    quoted = [each for each in numerals(wording(cell)) if _bare(each.text) == _bare(note["number"])]
    if all(each.agrees_with(Decimal(answer)) for each in quoted[:1]):
        return None
    return f"the text says {note['number']}, but {note['rest']} is {float(answer):.6g}"


if __name__ == "__main__":
    for path in sys.argv[1:]:
        book = nbformat.read(path, as_version=4)
        for place, found in enumerate(_matches(book), start=1):
            for quote, its in found.items():
                lines = " | ".join(dict.fromkeys(" ".join(source.line.split()) for source in its))
                print(f"cell {place}: {quote.numeral.text} in {quote.context!r}  <-  {lines or '?'}")
        print(*unsupported(book, Path(path).parent), sep="\n")
