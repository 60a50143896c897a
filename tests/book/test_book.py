"""The rules that every chapter keeps, and a small bad notebook for each way of breaking them.

A rule takes a notebook and its folder, and yields complaints.
"""

import dis
import re
from copy import deepcopy
from pathlib import Path
from types import CodeType
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.chapters import CHAPTERS, describe, tags
from tools.checks import equations, numbers
from tools.refresh import WIDGET, normalise

ROLES = {"exercise", "key", "answer", "solution"}


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def name(cell):
    return repr(cell.source[:60])


def prose(notebook):
    """Each cell's Markdown, whether typed or shown as a caption, without any code that it quotes."""
    for cell in notebook.cells:
        shown = [output.get("data", {}).get("text/markdown", "") for output in cell.get("outputs", [])]
        captions = [text for text in shown if text.startswith("**Figure.**")]
        for text in [cell.source] if cell.cell_type == "markdown" else captions:
            yield cell, re.sub(r"(`+).*?\1", "", text, flags=re.S)


def mathematics_is_checked(notebook, folder):
    return equations.unchecked(notebook)


def quoted_numbers_are_computed(notebook, folder):
    return numbers.unsupported(notebook, folder)


def cells_ran_in_order(notebook, folder):
    late = [cell for count, cell in enumerate(cells(notebook, "code"), 1) if cell.execution_count != count]
    if late:
        yield f"{describe(notebook, late[0])} was not run in its turn: run make refresh"


def outputs_are_clean(notebook, folder):
    for cell in cells(notebook, "code"):
        for output in cell.outputs:
            warned = output.get("name") == "stderr" or re.search(r"\wWarning\b", output.get("text", ""))
            if warned or output.output_type == "error":
                yield f"a warning or an error in the output of {name(cell)}"
            if re.search(r" at 0x|<Figure size|<Axes", output.get("data", {}).get("text/plain", "")):
                yield f"a stray object in the output of {name(cell)}"


def every_output_is_compared(notebook, folder):
    for cell in cells(notebook, "code"):
        marked = any(re.match(r"nbval|raises-exception|skip-execution", tag) for tag in tags(cell))
        if marked or re.search(r"NBVAL_|PYTEST_VALIDATE_", cell.source):
            yield f"{name(cell)} is exempt from comparison"


def links_lead_somewhere(notebook, folder):
    texts = [re.sub(r"\$\$.*?\$\$|\$[^$]+\$", "", text, flags=re.S) for _, text in prose(notebook)]
    whole = "\n".join(texts)
    headings = {heading.strip().replace(" ", "-") for heading in re.findall(r"^#+ (.*)", whole, re.M)}
    for target in re.findall(r"(?:\]\(|href=\"|^\[[^\]^]+\]: +)([^)\s\"]+)", whole, re.M):
        link = urlsplit(unquote(target))
        if link.scheme:
            continue
        if not ((folder / link.path).exists() if link.path else link.fragment in headings):
            yield f"the link to {target} is broken"
        elif "/" in link.path:
            yield f"the link to {target} leaves the folder, so it breaks in an installed copy"
        elif link.path and link.fragment:
            yield f"the link to {target} points inside another file, which breaks the PDF"


def figures_are_described(notebook, folder):
    for cell in cells(notebook, "code"):
        for output, following in zip(cell.outputs, [*cell.outputs[1:], {}], strict=False):
            for kind in (kind for kind in output.get("data", {}) if kind.startswith("image/")):
                if not output.metadata.get(kind, {}).get("alt"):
                    yield f"a figure with no alt text in {name(cell)}"
                if not following.get("data", {}).get("text/markdown", "").startswith("**Figure.** "):
                    yield f"a figure with no caption in {name(cell)}"


def solutions_are_folded(notebook, folder):
    for cell in notebook.cells:
        folding = cell.metadata.get("jupyter", {})
        if cell.cell_type == "markdown" and "solution" in tags(cell):
            if not re.fullmatch(r"<details>\s*<summary>.+?</summary>\n\n.+\n\n</details>", cell.source, re.S):
                yield f"{name(cell)} is not folded in <details>, with a blank line before and after its text"
        elif tags(cell) & {"key", "solution"}:
            if not folding.get("source_hidden") or (cell.outputs and not folding.get("outputs_hidden")):
                yield f"{name(cell)} is not folded"
            if not cell.source.startswith("#"):
                yield f"the first line of {name(cell)} shows when folded, so it has to be a comment"


def exercises(notebook):
    """Group the tagged cells by the exercise that they follow."""
    groups = []
    for cell in notebook.cells:
        if "exercise" in tags(cell) or (tags(cell) & ROLES and not groups):
            groups.append([])
        if tags(cell) & ROLES:
            groups[-1].append(cell)
    return groups


def exercises_have_solutions(notebook, folder):
    for question, *rest in exercises(notebook):
        if not any("solution" in tags(cell) and cell.cell_type == "markdown" for cell in rest):
            yield f"{name(question)} has no solution"
    for cell in cells(notebook, "markdown"):
        if cell.source.startswith("**Exercise") and "exercise" not in tags(cell):
            yield f"{name(cell)} is not tagged as an exercise"


def exercises_follow_the_pattern(notebook, folder):
    for number, (question, *rest) in enumerate(exercises(notebook), start=1):
        if question.cell_type != "markdown" or not re.match(
            rf"\*\*Exercise \w+\.{number}\b", question.source
        ):
            yield f"{name(question)} should be Markdown headed **Exercise N.{number}**"
        roles = " ".join("+".join(sorted(tags(cell) & ROLES)) for cell in rest)
        if not re.fullmatch(r"(key answer )?(solution ?)*", roles):
            yield f"{name(question)} is followed by: {roles}"
        elif roles.startswith("key"):
            key, answer, *solutions = rest
            checker, attempt = f"exercise_{number}", f"answer_{number}"
            if not re.search(rf"^{checker} = Exercise\(", key.source, re.M) or key.get("outputs"):
                yield f"{name(key)} should set {checker} and show nothing"
            if not answer.source.endswith(f"\n{checker}.check({attempt})"):
                yield f"{name(answer)} should end with {checker}.check({attempt})"
            if not any("Not answered" in str(output) for output in answer.get("outputs", [])):
                yield f"{name(answer)} should be left unanswered"
            if not any(cell.source.endswith(f"\n{checker}.require({attempt})") for cell in solutions):
                yield f"no solution of {name(question)} ends with {checker}.require({attempt})"


def global_names(code):
    """Yield (operation, name) for the global names that some code uses: its own, then its functions'."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL", "STORE_NAME"):
            yield step.opname, step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from (use for use in global_names(constant) if use[0] == "LOAD_GLOBAL")


def chapter_stands_without_solutions(notebook, folder):
    may_use = {"text": {"text"}, "key": {"text", "key"}, "answer": {"text", "key", "answer"}}
    set_by = {}
    for cell in cells(notebook, "code"):
        role = min(tags(cell) & ROLES, default="text")
        code = compile(TransformerManager().transform_cell(cell.source), "cell", "exec")
        for operation, variable in global_names(code):
            if operation == "STORE_NAME":
                set_by[variable] = "answer" if re.fullmatch(r"answer_\d+", variable) else role
            elif role != "solution" and set_by.get(variable, "text") not in may_use[role]:
                yield f"{name(cell)} uses {variable}, last set in a cell tagged {set_by[variable]}"


def saved_by_refresh(notebook, folder):
    tidy = deepcopy(notebook)
    normalise(tidy)
    changed = [cell for cell, other in zip(notebook.cells, tidy.cells, strict=True) if cell != other]
    if tidy != notebook:
        what = describe(notebook, changed[0]) if changed else "the notebook"
        yield f"{what} was edited, or holds widgets or stray metadata: run make refresh"


RULES = [
    mathematics_is_checked,
    quoted_numbers_are_computed,
    cells_ran_in_order,
    outputs_are_clean,
    every_output_is_compared,
    links_lead_somewhere,
    figures_are_described,
    solutions_are_folded,
    exercises_have_solutions,
    exercises_follow_the_pattern,
    chapter_stands_without_solutions,
    saved_by_refresh,
]


def test_chapter_keeps_the_rules(chapter):
    notebook = nbformat.read(chapter, as_version=4)
    nbformat.validate(notebook)
    complaints = [complaint for rule in RULES for complaint in rule(notebook, chapter.parent)]
    assert not complaints, "\n".join(complaints)


def test_few_displays_are_typed(chapter):
    paths = {path.name: path for path in [*CHAPTERS, chapter]}
    counts = {name: equations.count_typed(nbformat.read(path, as_version=4)) for name, path in paths.items()}
    assert not counts[chapter.name] or sum(counts.values()) <= equations.MOST_TYPED, counts


def test_there_are_chapters_to_check():
    assert CHAPTERS


def shown(data, **metadata):
    return new_output("display_data", data, metadata=metadata)


def good_notebook():
    """A small chapter that keeps every rule, and its cells by name."""
    parts = {
        "text": new_markdown_cell(
            "# A title\n[Next](test_book.py), [top](#A-title), [web](https://example.org), `$$`, "
            r"$[a](b)$ and $\begin{pmatrix}1\end{pmatrix}$."
        ),
        "definition": new_markdown_cell("$$y = x$$"),
        "figure": new_code_cell("x = 1"),
        "exercise": new_markdown_cell("**Exercise 1.1** Find $$2x.$$"),
        "key": new_code_cell("# Checker\nexercise_1 = Exercise(2 * x, hint='')"),
        "answer": new_code_cell("answer_1 = ...\nexercise_1.check(answer_1)"),
        "solution": new_markdown_cell("<details>\n<summary>Solution</summary>\n\nAdd.\n\n</details>"),
        "worked": new_code_cell("# Solution\ny = x\nanswer_1 = x + y\nexercise_1.require(answer_1)"),
        "last": new_code_cell("print([y for y in range(x)])"),
    }
    for part in ("definition", *ROLES):
        parts[part].metadata.tags = [part]
    parts["worked"].metadata.tags = ["solution"]
    parts["worked"].outputs = [shown({"text/plain": "Right."})]
    parts["answer"].outputs = [shown({"text/plain": "Not answered yet."})]
    picture = shown({"image/png": ""}, **{"image/png": {"alt": "A line."}})
    parts["figure"].outputs = [picture, shown({"text/markdown": "**Figure.** It rises."})]
    notebook = new_notebook(cells=list(parts.values()))
    for count, cell in enumerate(cells(notebook, "code"), start=1):
        cell.execution_count = count
    normalise(notebook)
    return notebook, dict(zip(parts, notebook.cells, strict=True))


def printed(text, stream):
    return [new_output("stream", name=stream, text=text)]


# The rule, the cell to spoil, and the fields to overwrite in it.
FAULTS = [
    (mathematics_is_checked, "text", {"source": "$$y = x$$"}),
    (mathematics_is_checked, "text", {"source": r"\[y = x\]"}),
    (mathematics_is_checked, "text", {"source": r"\begin{align}y &= x\end{align}"}),
    (mathematics_is_checked, "solution", {"source": r"$\displaystyle y = x$"}),
    (mathematics_is_checked, "last", {"source": "Math('y = x')"}),
    (mathematics_is_checked, "last", {"outputs": [shown({"text/markdown": "**Figure.** $$y = x$$"})]}),
    (quoted_numbers_are_computed, "text", {"source": "It weighs 71 g."}),
    (cells_ran_in_order, "figure", {"execution_count": 9}),
    (cells_ran_in_order, "last", {"execution_count": None}),
    (outputs_are_clean, "last", {"outputs": printed("overflow", "stderr")}),
    (outputs_are_clean, "last", {"outputs": printed("RuntimeWarning: overflow", "stdout")}),
    (outputs_are_clean, "last", {"outputs": [new_output("error", ename="E", evalue="", traceback=[])]}),
    (outputs_are_clean, "last", {"outputs": [shown({"text/plain": "<Line2D at 0x7f>"})]}),
    (every_output_is_compared, "last", {"source": "# NBVAL_IGNORE_OUTPUT\n1"}),
    (every_output_is_compared, "last", {"metadata": {"tags": ["nbval-skip"]}}),
    (links_lead_somewhere, "text", {"source": "[next](99_missing.ipynb)"}),
    (links_lead_somewhere, "text", {"source": '<a href="99_missing.ipynb">next</a>'}),
    (links_lead_somewhere, "text", {"source": "[next](test_book.py#heading)"}),
    (links_lead_somewhere, "text", {"source": "[licence](../LICENSE)"}),
    (links_lead_somewhere, "text", {"source": "[below](#No-such-heading)"}),
    (figures_are_described, "figure", {"outputs": good_notebook()[1]["figure"].outputs[:1]}),
    (
        figures_are_described,
        "figure",
        {"outputs": [shown({"image/png": ""}), shown({"text/markdown": "**Figure.** It rises."})]},
    ),
    (solutions_are_folded, "solution", {"source": "Add."}),
    (solutions_are_folded, "worked", {"metadata": {"tags": ["solution"]}}),
    (
        solutions_are_folded,
        "worked",
        {"metadata": {"tags": ["solution"], "jupyter": {"source_hidden": True}}},
    ),
    (solutions_are_folded, "key", {"source": "exercise_1 = Exercise(2, hint='')"}),
    (exercises_have_solutions, "solution", {"metadata": {}}),
    (exercises_have_solutions, "text", {"source": "**Exercise 1.2** Untagged."}),
    (exercises_follow_the_pattern, "exercise", {"source": "**Exercise 1.2** Misnumbered."}),
    (exercises_follow_the_pattern, "exercise", {"metadata": {}}),
    (exercises_follow_the_pattern, "key", {"metadata": {}}),
    (exercises_follow_the_pattern, "key", {"outputs": printed("2", "stdout")}),
    (exercises_follow_the_pattern, "answer", {"source": "answer_1 = ..."}),
    (exercises_follow_the_pattern, "answer", {"outputs": [shown({"text/plain": "Right."})]}),
    (exercises_follow_the_pattern, "worked", {"source": "# Solution\nexercise_1.check(2)"}),
    (chapter_stands_without_solutions, "last", {"source": "def f():\n    return y"}),
    (chapter_stands_without_solutions, "last", {"source": "answer_1"}),
    (chapter_stands_without_solutions, "worked", {"source": "x = 2"}),
    (saved_by_refresh, "last", {"outputs": [shown({WIDGET: {"model_id": "0"}})]}),
    (saved_by_refresh, "last", {"metadata": {"execution": {}}}),
]


def test_a_good_notebook_draws_no_complaint():
    notebook, _ = good_notebook()
    assert [complaint for rule in RULES for complaint in rule(notebook, Path(__file__).parent)] == []


@pytest.mark.parametrize(("rule", "part", "fields"), FAULTS)
def test_the_rule_catches_the_fault(rule, part, fields):
    notebook, parts = good_notebook()
    parts[part].update(nbformat.from_dict(fields))
    assert list(rule(notebook, Path(__file__).parent))


def test_every_rule_is_shown_to_fail():
    assert {rule for rule, _, _ in FAULTS} == set(RULES)
