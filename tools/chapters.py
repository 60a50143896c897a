"""The book's notebooks, and each one taken apart into its text and its exercises."""

from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BOOK = ROOT / "notebooks"
CHAPTERS = sorted(BOOK.glob("*.ipynb"))
# The part of a Markdown link that names another notebook.
LINK = r"\]\((\w+)\.ipynb\)"
# The last line of an answer or a solution, which has it marked.
MARKING = r"\n?exercise_\d+\.(check|require)\(answer_\d+\)$"


def tags(cell):
    return set(cell.metadata.get("tags", []))


def describe(notebook, cell):
    """Name a cell by its place, counting every cell from 1, and by its first words."""
    place = next(number for number, each in enumerate(notebook.cells, start=1) if each is cell)
    return f"cell {place} ({' '.join(cell.source.split())[:50]!r})"


@dataclass
class Task:
    """An exercise: the question's cell, and the cells that follow it, by their tags."""

    question: dict
    key: list = field(default_factory=list)
    answer: list = field(default_factory=list)
    solution: list = field(default_factory=list)


def take_apart(notebook):
    """The notebook's cells in order, with each exercise's cells gathered into one `Task`."""
    parts = []
    for cell in notebook.cells:
        role = min(tags(cell) & {"key", "answer", "solution"}, default=None)
        if role is None:
            parts.append(Task(cell) if "exercise" in tags(cell) else cell)
        elif parts and isinstance(parts[-1], Task):
            getattr(parts[-1], role).append(cell)
        else:
            raise ValueError(f"A cell tagged {role} must follow one tagged exercise: {cell.source[:60]!r}")
    return parts


def unfolded(cell):
    """A solution's text without the HTML that folds it, or its code without the opening comment."""
    if cell.cell_type == "code":
        return cell.source.partition("\n")[2] if cell.source.startswith("#") else cell.source
    return cell.source.split("</summary>", 1)[-1].rsplit("</details>", 1)[0].strip()
