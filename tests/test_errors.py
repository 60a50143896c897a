"""In a notebook, an error that sigbook raises on purpose is brief, and still fails its cell."""

import ast
import builtins

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from tools.chapters import ROOT

CELLS = {
    "imports": "import sympy as sp, sigbook as sb\nx = sp.Symbol('x', real=True)",
    "false": r"sb.derive((1 + x) ** 2, (1 + 2 * x + x**2, 'expand'), (1 - x * (2 + x), r'take out $\xi$'))",
    "refused": "y = sp.Symbol('y', real=True)\nsb.prove(sp.Derivative(y, x), 0, given=sp.Eq(y, x**2))",
    "input": "doses = [1, 2, 3]\nsb.fit(doses, [1, 2])",
    "accident": "def f():\n    return 1 / 0\nf()",
}


@pytest.fixture(scope="module")
def outputs():
    notebook = new_notebook(cells=[new_code_cell(source) for source in CELLS.values()])
    NotebookClient(notebook, kernel_name="python3", timeout=120, allow_errors=True).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_a_false_step_is_typeset_with_its_counterexample(outputs):
    step, error = outputs["false"]
    latex = step.data["text/latex"]
    assert (
        "Step 2" in latex
        and r"1 - x\,(2 + x)" in latex.replace("(x + 2)", "(2 + x)")
        and r"\text{At }" in latex
    )
    assert "expand" not in latex
    assert error.ename == "Refuted" and error.traceback == ["Refuted: Step 2 is false."]


def test_a_refusal_shows_its_advice(outputs):
    step, error = outputs["refused"]
    assert "define" in step.data["text/latex"] and error.ename == "Undecided"


def test_bad_input_gives_the_reader_s_line_and_the_message(outputs):
    (error,) = outputs["input"]
    assert error.traceback == ["Line 2: sb.fit(doses, [1, 2])", f"InputError: {error.evalue}"]


def test_any_other_error_keeps_its_traceback(outputs):
    assert len(outputs["accident"][0].traceback) > 3


def test_the_package_raises_no_built_in_error_at_its_user():
    raised = {
        ast.unparse(node.exc.func)
        for path in (ROOT / "sigbook").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)
    }
    # The prover's NotImplementedError is caught by `judge`.
    assert {name for name in raised if hasattr(builtins, name)} <= {"NotImplementedError", "SystemExit"}
