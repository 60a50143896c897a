"""The checks that hold a page to its code notice what they should, and nothing else."""

import base64
from decimal import Decimal
from io import BytesIO

import matplotlib
import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo

from sigbook.teaching import ROUNDING_NOISE, figure, guide, label
from sigbook.teaching.figures import picture
from tools.checks import equations, figures, numbers
from tools.checks.numerals import numerals


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        ("17 g", "17.49", "17.51"),
        ("0.10", "-0.104", "0.106"),
        ("−3.2", "-3.24", "3.2"),
        ("37%", "0.368", "0.376"),
        ("8 per cent", "8.2", "0.8"),
        ("4,718", "4718", "4719"),
        ("270,000", "274000", "276000"),
        ("700", "704", "730"),
        ("near 700", "730", "760"),
        ("in 2000", "2000", "2001"),
        ("92 million", "92.2", "9.2e6"),
        (r"$1.8 \times 10^{308}$", "1.797e308", "1.8e307"),
        ("$10^{-16}$", "2e-16", "1e-15"),
    ],
)
def test_a_number_is_held_to_its_own_rounding(written, right, wrong):
    (numeral,) = numerals(written)
    assert numeral.agrees_with(Decimal(right)) and not numeral.agrees_with(Decimal(wrong))


def chapter_with(prose, printed="upper 17.30\ncenter 48.85", code="fit(steps=250)", caption=None):
    outputs = [new_output("stream", name="stdout", text=printed)]
    if caption:
        outputs.append(
            new_output("display_data", {"text/markdown": f"**Figure.** {caption}", "text/plain": caption})
        )
    return new_notebook(cells=[new_code_cell(code, outputs=outputs), new_markdown_cell(prose)])


@pytest.fixture
def complaints(tmp_path):
    nbformat.write(chapter_with("", printed="47 mistakes"), tmp_path / "13_other.ipynb")
    return lambda notebook: list(numbers.unsupported(notebook, tmp_path))


@pytest.mark.parametrize(
    "prose",
    [
        "About 17 g by day 49, after 250 steps.",
        "See chapters 3 and 14, Exercise 2.5 and [11](11_x.ipynb), on COVID-19 and the EC50 (Bliss, 1935).",
        "In `range(71)`, $x_{12}^{34} + 4$ and on 22 January 2020.\n\n## Sources\n\nVolume 41, 2311–2330.",
        "Source B says 0.93.\n\n<!-- 0.93 from Source B -->",
        "It made 47.\n\n<!-- 47 from chapter 13 -->",
        "It is 37%.\n\n<!-- 37% = np.exp(-1) -->",
        'It gains more than 200.\n\n<!-- "more than 200" if gain > 200 -->',
    ],
)
def test_prose_that_is_accounted_for_passes(prose, complaints):
    assert complaints(chapter_with(prose)) == []


@pytest.mark.parametrize(
    "prose",
    [
        "About 71 g.",
        "It is $x = 17.4$.",
        "After 251 steps.",
        "It made 48.\n\n<!-- 48 from chapter 13 -->",
        "It is 17.\n\n<!-- 37% = np.exp(-1) -->",
        "It is 71.\n\n<!-- 71 = 71 -->",
        'It halves.\n\n<!-- "doubles" if ratio > 2 -->',
    ],
)
def test_prose_that_is_not_is_traced_to_its_cell(prose, complaints):
    (complaint,) = complaints(chapter_with(prose))
    assert complaint.startswith("cell 2 (")


def test_a_caption_is_checked_unless_it_was_computed(complaints):
    assert complaints(chapter_with("", code='show(ax, "It ends at 71 g.")', caption="It ends at 71 g."))
    assert not complaints(
        chapter_with("", code='show(ax, f"It ends at {top} g.")', caption="It ends at 71 g.")
    )


@pytest.mark.parametrize("other", ["49", "250", "2"])
def test_another_number_nearby_cannot_stand_in(other, complaints):
    notebook = chapter_with("The ceiling is 17 g.")
    numbers.remember(notebook)
    notebook.cells[1].source = f"The ceiling is {other} g."
    numbers.remember(notebook)
    assert "stood for what is now 17.30" in complaints(notebook)[0]


def test_a_number_that_moves_is_noticed_though_another_takes_its_value(complaints):
    notebook = chapter_with("The ceiling is 17 g.")
    numbers.remember(notebook)
    notebook.cells[0].outputs[0].text = "upper 19.02\ncenter 17.11"
    assert "19.02" in complaints(notebook)[0]


@pytest.mark.parametrize(
    ("data", "is_stray"),
    [
        ({"text/latex": r"$\displaystyle x = 2 x$"}, True),
        ({"text/latex": r"$\displaystyle e^{x} \leq x$"}, True),
        ({"text/plain": "[Eq(x, 2*x)]"}, True),
        ({"text/latex": r"$\displaystyle \sum_{k=1}^{N} z_{k}$"}, False),
        ({"text/latex": r"$\left(\begin{cases} 1 & \text{for}\: x > 0 \\ 0 \end{cases}\right)$"}, False),
    ],
)
def test_a_relation_needs_the_kit_or_a_tag(data, is_stray):
    output, cell = new_output("display_data", data), new_code_cell("")
    assert bool(list(equations.strays(cell, [output]))) == is_stray
    assert not list(equations.strays(new_code_cell("", metadata={"tags": ["computed"]}), [output]))
    assert not list(
        equations.strays(cell, [new_output("display_data", data, metadata={"sigbook": "proved"})])
    )


def test_a_paragraph_that_is_one_formula_is_a_display():
    assert equations.displays("So\n\n$y = 2x$.\n\nAnd $y = x$ here, at $a$ and\n$b$\nthere.") == ["$y = 2x$."]


def drawn(
    rate=1.0, color="C0", xlabel="x", top=1.2, outlier=0.5, text=(2, 0.2), alpha=0.15, noise=0.0, style="-"
):
    x = np.linspace(-6, 6, 200)
    ax = figure(xlabel, "$y$", ylim=(0, top), xlim=(-6, 6))
    ax.plot(x, 1 / (1 + np.exp(-rate * x)), style, color=color, label="curve")
    ax.plot([-4, -3, 4], [0.6, outlier, 0.1], "o", markersize=3)
    ax.plot(x, 0.3 + noise * np.sin(40 * x), gid=ROUNDING_NOISE)
    ax.fill_between(x, 0.9, 1.1, alpha=alpha)
    guide(ax, y=1)
    label(ax, *text, "here")
    return base64.b64encode(picture(ax)).decode()


@pytest.fixture(scope="module")
def saved():
    return drawn()


@pytest.mark.parametrize(
    "change",
    [
        dict(rate=1.15),
        dict(color="C1"),
        dict(xlabel="t"),
        dict(top=1.25),
        dict(outlier=0.55),
        dict(text=(3, 0.2)),
        dict(alpha=0),
        dict(style=":"),
    ],
    ids=str,
)
def test_a_change_in_what_is_drawn_is_noticed(saved, change):
    assert figures.difference(saved, drawn(**change))


def test_fonts_rounding_and_marked_noise_are_not(saved):
    with matplotlib.rc_context({"font.family": "serif", "mathtext.fontset": "cm"}):
        other = drawn(rate=1 + 1e-9, noise=0.1)
    assert other != saved and figures.difference(saved, other) is None


@pytest.mark.parametrize("keeps_record", [False, True])
def test_a_retouched_picture_is_noticed(saved, keeps_record):
    image, file, record = figures.opened(saved), BytesIO(), PngInfo()
    record.add_text("sigbook", image.text["sigbook"])
    retouched = Image.new("RGB", image.size)
    retouched.paste(image)
    ImageDraw.Draw(retouched).line([100, 100, 300, 200], fill="red")
    retouched.save(file, "png", pnginfo=record if keeps_record else None)
    assert "altered" in figures.difference(base64.b64encode(file.getvalue()).decode(), saved)
