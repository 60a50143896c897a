"""A figure that is redrawn as the reader moves a slider, and is a still picture without a kernel."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, signature
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .figures import IMAGE_DPI, SCREEN_DPI, picture, publish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDGET = "application/vnd.jupyter.widget-view+json"


def _frozen(draw: Any) -> Callable[..., Axes]:
    """Copy a function with the global names it sees now, which later cells are then free to reuse."""
    copy = FunctionType(draw.__code__, dict(draw.__globals__), None, draw.__defaults__, draw.__closure__)
    copy.__kwdefaults__ = draw.__kwdefaults__
    return copy


def _control(name: str, span: tuple[float, float, float] | list[Any], start: Any) -> Any:
    import ipywidgets

    common = dict(value=start, description=name.replace("_", " "), continuous_update=False)
    common["style"] = {"description_width": "initial"}
    if isinstance(span, list):
        if start not in span:
            raise InputError(f"The default of {name}, {start!r}, is not among {span}.")
        return ipywidgets.SelectionSlider(options=span, **common)
    low, high, step = span
    if not low <= start <= high:
        raise InputError(f"The default of {name}, {start}, is outside its range {low} to {high}.")
    if all(isinstance(value, int) for value in (*span, start)):
        return ipywidgets.IntSlider(min=low, max=high, step=step, **common)
    decimals = len(f"{step:.10f}".rstrip("0").partition(".")[2])
    return ipywidgets.FloatSlider(min=low, max=high, step=step, readout_format=f".{decimals}f", **common)


def slider(
    draw: Callable[..., Axes], caption: str, *, alt: str, **spans: tuple[float, float, float] | list[Any]
) -> None:
    """Show the figure that `draw` returns, with a slider for each of the named parameters.

    A span is (low, high, step) or a list of values. The defaults of `draw` give the starting position and
    the still picture. Both ends of every slider are tried at once, so a fault there fails the cell.

    >>> from sigbook.teaching import figure
    >>> def line(slope=1.0):
    ...     ax = figure("x", "y", ylim=(-2, 2))
    ...     ax.plot([0, 1], [0, slope])
    ...     return ax
    >>> slider(line, "The line turns.", alt="A line.", slope=(-2, 2, 0.1))  # doctest: +ELLIPSIS
    {'image/png': ..., 'text/plain': 'A line.', 'application/vnd.jupyter.widget-view+json': {...}}
    {'text/markdown': '**Figure.** The line turns.', 'text/plain': 'Figure. The line turns.'}
    """
    import ipywidgets

    draw = _frozen(draw)
    parameters = signature(draw).parameters
    controls = {}
    for name, span in spans.items():
        if name not in parameters or parameters[name].default is Parameter.empty:
            raise InputError(f"The drawing function needs a parameter {name} with a default value.")
        controls[name] = _control(name, span, parameters[name].default)
        for end in (span[0], span[-1]) if isinstance(span, list) else span[:2]:
            draw(**{name: end})

    ax = draw()
    if ax is None:
        raise InputError("The drawing function has to return its axes.")
    still = picture(ax)
    width = f"{ax.figure.bbox.width * SCREEN_DPI / IMAGE_DPI:.0f}px"
    image = ipywidgets.Image(value=still, layout={"width": width, "max_width": "100%"})
    trouble = ipywidgets.Label(layout={"display": "none"})

    def redraw(change: object) -> None:
        try:
            settings = {name: control.value for name, control in controls.items()}
            image.value = picture(draw(**settings), to_keep=False)
        except Exception as error:
            # JupyterLab sends a callback's traceback to its log, where a reader would not look.
            trouble.value, trouble.layout.display = f"Could not redraw: {error!r}", None
            raise
        trouble.layout.display = "none"

    for control in controls.values():
        control.observe(redraw, "value")
    box = ipywidgets.VBox([*controls.values(), trouble, image])
    publish(ax, still, caption, alt, {WIDGET: box._repr_mimebundle_()[WIDGET]})
