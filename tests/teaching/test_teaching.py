"""The teaching kit, used as a reader and an author would use it."""

from io import BytesIO
from types import SimpleNamespace

import ipywidgets
import matplotlib
import nbformat
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from jupyter_client.manager import run_kernel
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image

from sigbook.teaching import PALETTE, Exercise, figure, panels, show, slider, table
from tools.refresh import WIDGET, refresh

x = sp.Symbol("x", real=True)
plain_x = sp.Symbol("x")
logistic = 1 / (1 + sp.exp(-x))


def empty(*arguments): ...


def broken(*arguments):
    raise KeyError("<b>*oops*</b>")


# The exercise's settings, then the answers that are right and those that are wrong.
MARKING = {
    "formula": (
        dict(expected=logistic.diff(x)),
        [logistic * (1 - logistic), 0.25 / sp.cosh(plain_x / 2) ** 2],
        [logistic, -logistic.diff(x), sp.Derivative(logistic, x), "x", sp.Eq(x, 1), [x], 0.25],
    ),
    "hypothesis": (dict(expected=x, given=x > 0), [sp.sqrt(plain_x**2)], [-sp.Abs(x)]),
    "no hypothesis": (dict(expected=x), [plain_x], [sp.sqrt(x**2), sp.Symbol("y")]),
    "exact number": (dict(expected=sp.S.Half), [0.5, 1 / 2], [0.4999, sp.Limit(logistic, x, 0)]),
    "integral": (dict(expected=x**2 / 2), [0.5 * x * x], [sp.Integral(x, x)]),
    "matrix": (dict(expected=sp.Matrix([[x, 1]])), [[[x, 1]], sp.Matrix([[x, 1.0]])], [[x, 1], [[1, x]]]),
    "float": (dict(expected=np.pi), [3.14, sp.pi, np.float32(np.pi)], [3.1, np.nan, x, [np.pi], 1j]),
    "tiny float": (dict(expected=4e-18), [4.001e-18], [0.0, 8e-18]),
    "zero": (dict(expected=np.array([0.0, 1.0])), [[1e-17, 1]], [[1e-3, 1]]),
    "int": (dict(expected=1950), [1950, 1950.0], [1951]),
    "array": (dict(expected=np.ones(2)), [[1, 1.001]], [1.0, [1, 2], [[1, 1]]]),
    "word": (dict(expected="saddle"), [" Saddle"], ["minimum", 1]),
    "bool": (dict(expected=False), [False, np.False_], [True]),
    "tuple": (dict(expected=(x, 2.0, "up")), [[x, 2, "UP"]], [(x, 2), (x, 2, "down"), x]),
    "dictionary": (dict(expected={"a": 1, "b": 2}), [{"b": 2, "a": 1}], [{"a": 2, "b": 1}, {"a": 1}]),
    "function": (
        dict(expected=np.hypot, inputs=[(3, 4), (1e200, 0.0)]),
        [lambda a, b: abs(complex(a, b))],
        [lambda a, b: np.sqrt(np.square(a) + b * b), broken, 5.0],
    ),
    "predicate": (dict(test=lambda f: f(2) > 3), [np.exp, lambda a: a * a], [np.sqrt, broken]),
}


@pytest.mark.parametrize(("settings", "right", "wrong"), MARKING.values(), ids=MARKING)
def test_marking(settings, right, wrong):
    exercise = Exercise(**settings, hint="Think again.")
    for answer in right:
        assert exercise.require(answer).status == "right"
    for answer in wrong:
        verdict = exercise.check(answer)
        assert not verdict and verdict.status == "wrong" and "Think again." in repr(verdict), answer
    assert repr(exercise.check(...)) == "Not answered yet."
    for answer in (..., *wrong):
        with pytest.raises(AssertionError, match="Not"):
            exercise.require(answer)


@pytest.mark.parametrize(
    ("kind", "answer"), [("function", empty), ("predicate", empty), ("tuple", (x, ..., ""))]
)
def test_a_blank_is_not_a_wrong_answer(kind, answer):
    assert Exercise(**MARKING[kind][0], hint="").check(answer).status == "unanswered"


def test_an_undecided_formula_is_not_accepted(monkeypatch):
    monkeypatch.setattr("sigbook.proofs.decide", lambda *a, **k: SimpleNamespace(status="undecided"))
    verdict = Exercise(x, hint="").check(x + 1)
    assert not verdict and verdict.status == "undecided"


def test_a_function_that_changes_its_input_does_not_spoil_the_exercise():
    exercise = Exercise(np.negative, inputs=[np.ones(2)], hint="")
    assert all(exercise.check(lambda z: np.negative(z, out=z)) for _ in range(2))


def test_the_readers_error_is_shown_as_text():
    shown = Exercise(abs, inputs=[1], hint="Use $x$.").check(broken)._repr_markdown_()
    assert "KeyError" in shown and "<b>" not in shown and "*oops" not in shown and "$x$" in shown


@pytest.mark.parametrize("settings", [{}, dict(expected=1, test=bool), dict(expected=abs)])
def test_an_exercise_that_could_not_mark_is_refused(settings):
    with pytest.raises(ValueError, match="expected"):
        Exercise(**settings, hint="")


@pytest.fixture
def outputs(monkeypatch):
    """What would have been sent to the notebook."""
    sent = []
    monkeypatch.setattr("IPython.display.display", lambda data, **rest: sent.append(data))
    with matplotlib.rc_context():
        yield sent


def test_a_figure_is_a_small_picture_on_white_and_then_its_caption(outputs):
    ax = panels(("x", "y"), ("x", "z"), ("x", "w"), columns=2)[0]
    assert ax.plot([0, 1])[0].get_color() == PALETTE[0]
    ax.imshow(np.arange(900).reshape(30, 30))
    show(ax, "It\n    rises.", alt="A line.")
    picture, caption = outputs
    assert Image.open(BytesIO(picture["image/png"])).convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    assert len(picture["image/png"]) < 40_000
    assert (picture["text/plain"], caption["text/markdown"]) == ("A line.", "**Figure.** It rises.")
    with pytest.raises(ValueError, match="alt text"):
        show(ax, "It rises.", alt=" ")


def test_each_label_is_inside_the_axes_and_beside_its_own_curve(outputs):
    ax, grid = figure(), np.linspace(-6, 6, 2000)
    lines = [ax.plot(grid, np.tanh(rate * grid), label=f"rate {rate}")[0] for rate in (0.2, 0.5, 3)]
    show(ax, "Caption.", alt="Alt.")
    assert [text.get_text() for text in ax.texts] == ["rate 0.2", "rate 0.5", "rate 3"]
    for own, text in enumerate(ax.texts):
        box = text.get_window_extent()
        curves = [ax.transData.transform(line.get_xydata()) for line in lines]
        gaps = [np.hypot(*(points - np.clip(points, box.min, box.max)).T).min() for points in curves]
        assert min(gaps) > 0 and np.argmin(gaps) == own
        assert ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)


def line(slope=1.0):
    ax = figure(ylim=(0, 3), height=1)
    ax.plot([0, 1], [OFFSET, 1 / slope])
    return ax


OFFSET = 0


def test_a_slider_redraws_from_the_names_it_was_given_and_reports_errors(outputs, monkeypatch):
    made = []
    monkeypatch.setattr(ipywidgets.Widget, "_widget_construction_callback", made.append)
    slider(line, "Caption.", alt="Alt.", slope=(-2, 2, 0.5))
    control, trouble, image = next(each for each in made if isinstance(each, ipywidgets.VBox)).children
    still = outputs[0]["image/png"]
    assert WIDGET in outputs[0] and image.value == still
    monkeypatch.setitem(globals(), "OFFSET", 2)
    control.value = 2
    assert Image.open(BytesIO(image.value)).tobytes() != Image.open(BytesIO(still)).tobytes()
    control.value = 1
    assert Image.open(BytesIO(image.value)).tobytes() == Image.open(BytesIO(still)).tobytes()
    with pytest.raises(ZeroDivisionError):
        control.value = 0
    assert "ZeroDivisionError" in trouble.value


@pytest.mark.parametrize(
    ("spans", "error"),
    [
        (dict(slope=(0, 2, 0.5)), ZeroDivisionError),
        (dict(slope=(2, 3, 0.5)), ValueError),
        (dict(slope=[2, 3]), ValueError),
        (dict(rate=(1, 2, 1)), ValueError),
    ],
)
def test_a_faulty_slider_fails_its_cell(outputs, spans, error):
    with pytest.raises(error):
        slider(line, "Caption.", alt="Alt.", **spans)


def test_a_table_is_the_same_however_it_is_given():
    columns = {"name": ["<a>", "b"], "n": np.array([1, 2]), "value": np.float32([1 / 3, 2e-9])}
    frame = pd.DataFrame(columns)
    tables = [
        table(columns),
        table(frame),
        table(frame.set_index("name")),
        table(frame.values, list(columns)),
    ]
    for each in tables:
        assert each.table == [["name", "n", "value"], ["<a>", "1", "0.3333"], ["b", "2", "2e-09"]]
        assert "&lt;a&gt;" in each._repr_html_()
    with pytest.raises(ValueError, match="lengths"):
        table({"a": [1], "b": [1, 2]})
    with pytest.raises(ValueError, match="columns"):
        table([(1, 2)], ["a"])


SLIDER = """
from sigbook.teaching import figure, slider
slider(lambda top=1: figure(ylim=(0, top)), "Caption.", alt="Alt.", top=(1, 3, 1))
"""


def test_refreshing_twice_gives_no_diff_and_saves_a_still_picture(tmp_path):
    path = tmp_path / "chapter.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell(SLIDER)]), path)
    refresh(path)
    first = path.read_text(encoding="utf-8")
    refresh(path)
    assert path.read_text(encoding="utf-8") == first
    assert "image/png" in first and "jupyter.widget" not in first


def test_a_failing_notebook_is_left_alone(tmp_path):
    path = tmp_path / "chapter.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell("1 / 0")]), path)
    before = path.read_bytes()
    with pytest.raises(CellExecutionError):
        refresh(path)
    assert path.read_bytes() == before


def test_a_solution_run_in_jupyterlab_gets_one_lid_and_other_cells_none():
    def run(code, tags):
        request = client.session.msg(
            "execute_request", {"code": code, "silent": False}, metadata={"tags": tags}
        )
        client.shell_channel.send(request)
        messages = []
        while True:
            message = client.get_iopub_msg(timeout=60)
            if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
                messages.append(message["content"])
                if message["content"].get("execution_state") == "idle":
                    return str(messages).count("Output of the solution")

    with run_kernel() as client:
        run("from sigbook.teaching import Exercise; Exercise(1, hint=''); Exercise(2, hint='')", ["key"])
        assert [run("1", tags) for tags in (["solution"], ["answer"], [])] == [1, 0, 0]
