"""Spoil a copy of chapter 12 in each way, and require `make check` to fail and to name the cell."""

import shutil
import subprocess

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from tools.chapters import BOOK, ROOT
from tools.checks.figures import pictures
from tools.refresh import refresh

NAME = "12_softmax.ipynb"


def check(path):
    done = subprocess.run(["make", "check", f"NOTEBOOKS={path}"], cwd=ROOT, capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(BOOK, tmp_path / "notebooks")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)  # for ruff's settings
    return tmp_path / "notebooks" / NAME


def replacing(old, new):
    def spoil(notebook):
        cell = next(cell for cell in notebook.cells if old in cell.source)
        cell.source = cell.source.replace(old, new, 1)
        return cell

    return spoil


def swapping_figures(notebook):
    first, second = [cell for cell in notebook.cells if pictures(cell.get("outputs", []))][:2]
    pictures(first.outputs)[0]["image/png"] = pictures(second.outputs)[0]["image/png"]
    return first


def adding_an_equation(notebook):
    notebook.cells.insert(10, new_code_cell("sp.Eq(Derivative(Z, z[j]), -Z)"))
    return notebook.cells[10]


# How to spoil it, whether the author then refreshes it, and what the message says.
FAULTS = {
    "sign": (replacing("(-S[i] * S[j],", "(S[i] * S[j],"), False, "the left side is"),
    "definition": (replacing('"S", exp(z[i]) / Z,', '"S", exp(-z[i]) / Z**2,'), False, "outputs differ"),
    "number": (
        replacing("the mean rate is 0.84", "the mean rate is 0.48"),
        True,
        "stood for what is now 0.84",
    ),
    "noted number": (replacing("add up to 1.01.", "add up to 1.10."), True, "1.10"),
    "number and note": (
        replacing("<!-- 0.94 = sb.softmax(examples[1])", "<!-- 0.94 = sb.softmax(examples[0])"),
        True,
        "the text says 0.94",
    ),
    "caption": (replacing("sort {len(penguins)} penguins", "sort 432 penguins"), True, "the 432 in"),
    "drawing": (
        replacing("guide(ax, x=bird[0])", "guide(ax, x=bird[0] + 1)"),
        False,
        "not what the cell draws",
    ),
    "picture": (swapping_figures, False, "not what the cell draws"),
    "equation": (adding_an_equation, True, "the proof kit did not make"),
}


def test_the_chapter_passes_and_no_other_is_run(copy):
    status, report = check(copy)
    assert status == 0, report
    count = sum(cell.cell_type == "code" for cell in nbformat.read(copy, as_version=4).cells)
    assert count < int(report.split(" passed")[0].split()[-1]) < count + 10


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_traced_to_its_cell(copy, name):
    spoil, is_refreshed, words = FAULTS[name]
    notebook = nbformat.read(copy, as_version=4)
    cell = spoil(notebook)
    nbformat.write(notebook, copy)
    if is_refreshed:
        refresh(copy)
    status, report = check(copy)
    assert status != 0 and words in report, report
    assert " ".join(cell.source.split())[:25] in " ".join(report.split())
