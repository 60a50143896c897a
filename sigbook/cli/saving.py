"""Writing results to files, without destroying anything that is not an earlier result of ours."""

from argparse import Namespace
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..fitting.plots import plot_grid

FIGURES = (".png", ".pdf", ".svg")
MAKER = "sigbook fit"  # written into the metadata of each figure


def check_outputs(flags: Namespace) -> None:
    """Refuse, before any work is done, outputs that cannot or should not be written."""
    if flags.json and flags.csv == "-":
        raise InputError("--json and --csv cannot both print. Give --csv the name of a file.")
    paths = [Path(path) for path in (flags.plot, flags.csv) if path not in (None, "-")]
    for path in paths:
        if path.exists() and path.samefile(flags.file):
            raise InputError(f"{path} is the input, which is never overwritten. Choose another name.")
        if path.is_file() and not (flags.overwrite or _is_ours(path)):
            raise InputError(
                f"{path} exists, and is not an earlier result of sigbook's. "
                "Choose another name, or give --overwrite to replace it."
            )
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if flags.plot and flags.plot.suffix.lower() not in FIGURES:
        raise InputError(f"--plot needs a name that ends in .png, .pdf or .svg, not {flags.plot.name!r}.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--plot and --csv need different files.")


def _is_ours(path: Path) -> bool:
    """Is this file empty, or a figure or table that the command wrote?"""
    content = path.read_bytes()
    header = content.removeprefix(BOM_UTF8).partition(b"\n")[0].strip()
    is_table = header.startswith(b"name,status,") and header.endswith(b",rss,n,note")
    is_figure = path.suffix.lower() in FIGURES and MAKER.encode() in content
    return not content or is_table or is_figure


def save_plot(fitted: Any, path: Path) -> None:
    """Draw one fit, or a dictionary of them."""
    import matplotlib

    from ..style import look

    matplotlib.use("agg")
    with look():
        figure = plot_grid(fitted) if isinstance(fitted, dict) else fitted.plot().figure
        figure.savefig(path, dpi=200, metadata={"Creator": MAKER})
