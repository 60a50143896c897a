"""A displayed relation comes from the proof kit, or says what else it is by its cell's tag."""

import re

from ..chapters import describe, tags

TYPED, COMPUTED = "definition", "computed"  # the tags: what SymPy cannot express, and SymPy's own answers
MOST_TYPED = 12  # in the whole book, outside exercises

RELATION = re.compile(
    r"[=<>≤≥≠≈≡∝]|\\(?:[lg]eq?(?:slant)?|neq?|[lg]t|ll|gg|approx|sim(?:eq)?|equiv|cong|propto|coloneqq?)\b"
)
SCRIPT = re.compile(r"[_^]\{(?:[^{}]|\{[^{}]*\})*\}")  # as in \sum_{k=1}, which relates nothing
CASES = re.compile(r"\\begin\{cases\}.*?\\end\{cases\}", re.S)
PRINTED = re.compile(r"\b(?:Eq|Ne)\(")  # how SymPy's equations look in a list, or when printed
INLINE = r"\$[^$]+\$"
DISPLAY = re.compile(
    "|".join(
        [
            r"\$\$.+?\$\$",
            r"\\\[.+?\\\]",
            r"\\begin\{(\w+\*?)\}.+?\\end\{\1\}",
            r"<math\b.+?</math>",
            rf"(?P<alone>(?:\A|(?<=\n\n))[ >]*(?:<[^<>]+>)*{INLINE}[.,]? *(?:<[^<>]+>)*(?=\n\n|\s*\Z))",
            rf"(?P<inline>{INLINE})",
        ]
    ),
    re.S,
)


def displays(markdown):
    """The mathematics that some Markdown sets apart: as a display, or as a paragraph of its own."""
    found = DISPLAY.finditer(re.sub(r"(`+).*?\1", "", markdown, flags=re.S))
    return [each[0] for each in found if not each["inline"] or r"\displaystyle" in each[0]]


def typed(cell):
    """The displays in a cell's Markdown, or in the Markdown, HTML or `Math` that its code shows."""
    if cell.cell_type != "code":
        return displays(cell.source)
    bundles = [output.get("data", {}) for output in cell.outputs]
    shown = [bundle.get(kind, "") for bundle in bundles for kind in ("text/markdown", "text/html")]
    return [each for text in shown for each in displays(text)] + re.findall(
        r"\b(?:Math|Latex)\(|^%%(?:latex|markdown)", cell.source
    )


def _is_stray(output):
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "sigbook" in output.get("metadata", {}):
        return False
    formula = SCRIPT.sub("", CASES.sub("", data.get("text/latex", "")))
    return bool(RELATION.search(formula) or PRINTED.search(data.get("text/plain", "")))


def strays(cell, outputs):
    """Yield a complaint for each relation among a cell's outputs that the kit did not make."""
    for output in outputs if COMPUTED not in tags(cell) else ():
        if _is_stray(output):
            yield (
                "it shows a relation that the proof kit did not make. Pass it to prove, definition, suppose "
                f"or on_trial, or tag the cell `{COMPUTED}` if it is an answer that SymPy found"
            )


def unchecked(notebook):
    """Yield a complaint for each display that nothing checks and no tag accounts for."""
    for cell in notebook.cells:
        if typed(cell) and not tags(cell) & {TYPED, "exercise"}:
            yield f"{describe(notebook, cell)}: typed display mathematics. Let the proof kit show it"
        yield from (f"{describe(notebook, cell)}: {each}" for each in strays(cell, cell.get("outputs", [])))


def count_typed(notebook):
    return sum(len(typed(cell)) for cell in notebook.cells if "exercise" not in tags(cell))
