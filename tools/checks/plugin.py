"""Pytest's part: checks that ride on nbval's run of each cell, and the choice of chapters."""

from pathlib import Path

import pytest
from nbval.plugin import IPyNbCell, NbCellError

from ..chapters import CHAPTERS, describe, tags
from . import equations, figures, numbers

WAITING = pytest.StashKey[list]()  # the notes of a notebook that name something not yet computed


def pytest_addoption(parser):
    parser.addoption("--chapter", action="append", type=Path, help="run only the tests of this notebook")


def chosen(config):
    return [path.resolve() for path in config.getoption("chapter") or []]


def pytest_generate_tests(metafunc):
    """A test that takes `chapter` is run for each notebook."""
    if "chapter" in metafunc.fixturenames:
        metafunc.parametrize("chapter", chosen(metafunc.config) or CHAPTERS, ids=lambda path: path.stem)


def pytest_collection_modifyitems(config, items):
    if paths := chosen(config):
        items[:] = [
            item for item in items if item.path in paths or "chapter" in getattr(item, "fixturenames", ())
        ]


def _answer(kernel, question):
    reply = kernel.kc.execute("", silent=True, user_expressions={"q": question}, reply=True, timeout=120)
    return reply["content"]["user_expressions"]["q"]


def _faults_in_notes(item):
    """Evaluate the notes of this cell and of the prose below it, and any that were waiting for it."""
    notebook = item.parent.nb
    code = [place for place, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    ends = [0, *code[1:], len(notebook.cells)]
    cells = notebook.cells[ends[item.cell_num] : ends[item.cell_num + 1]]
    due = item.parent.stash.get(WAITING, []) + [
        (cell, note) for cell in cells for note in numbers.notes(cell)
    ]
    waiting = item.parent.stash[WAITING] = []
    following = [notebook.cells[place] for place in code[item.cell_num + 1 :]]
    for cell, note in (each for each in due if numbers.question(each[1])):
        if (
            "solution" in tags(cell)
            and cell.cell_type != "code"
            and following
            and "solution" in tags(following[0])
        ):
            waiting.append((cell, note))  # a solution's words come before its code
            continue
        answer = _answer(item.parent.kernel, numbers.question(note))
        if answer["status"] == "ok":
            fault = numbers.disagreement(cell, note, answer["data"]["text/plain"])
        elif answer["ename"] == "NameError" and following:
            waiting.append((cell, note))
            continue
        else:
            fault = f"the note {note[0]} raises {answer['ename']}: {answer['evalue']}"
        if fault:
            yield f"{describe(notebook, cell)}: {fault}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield  # nbval runs the cell, and compares all its outputs but pictures and metadata
    except NbCellError as error:  # a false step is displayed, not raised, and nbval would not report it
        outputs = (each for each in item.test_outputs or () if "sigbook" in each.get("metadata", {}))
        failed = [
            each.data["text/plain"]
            for each in outputs
            if each.metadata["sigbook"] in ("refuted", "undecided")
        ]
        error.inner_traceback = "\n".join([error.inner_traceback or "", *failed])
        raise
    if isinstance(item, IPyNbCell):
        fresh = item.test_outputs
        faults = [*figures.stale(item.cell.outputs, fresh), *equations.strays(item.cell, fresh)]
        faults = [f"{describe(item.parent.nb, item.cell)}: {fault}" for fault in faults]
        if faults := faults + list(_faults_in_notes(item)):
            item.raise_cell_error("The page does not agree with the code", "\n".join(faults))
    return result
