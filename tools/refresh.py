"""Run notebooks and save their outputs: python -m tools.refresh [NOTEBOOK ...]

With no argument it refreshes the whole book. Whatever varies from run to run is dropped or
normalised, and a saved figure that still shows what its cell draws is kept, so an unchanged chapter
gives no diff on any machine. A notebook that fails is left as it was.
"""

import argparse
import hashlib
import sys
from collections import Counter
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError

from .chapters import CHAPTERS
from .checks import figures, numbers

CELL_TIMEOUT = 120
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def cell_metadata(cell):
    """The tags, the folding that follows from them, and the alt text where Quarto looks for it."""
    tags = cell.metadata.get("tags", [])
    metadata = {key: cell.metadata[key] for key in ("tags", "quotes") if cell.metadata.get(key)}
    if cell.cell_type == "code":
        if "key" in tags:
            metadata["jupyter"] = {"source_hidden": True}
        if "solution" in tags:
            metadata |= {"collapsed": True, "jupyter": {"outputs_hidden": True, "source_hidden": True}}
        images = [output.get("metadata", {}).get("image/png", {}) for output in cell.outputs]
        if alts := [image["alt"] for image in images if "alt" in image]:
            metadata["fig-alt"] = alts[0] if len(alts) == 1 else alts
    return metadata


def normalise(notebook):
    """Make the saved form depend on nothing but the cells' sources, tags and results."""
    notebook.metadata = nbformat.from_dict(METADATA)
    notebook.nbformat_minor = 5
    seen = Counter()
    for cell in notebook.cells:
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        cell.metadata = nbformat.from_dict(cell_metadata(cell))
        for output in cell.get("outputs", []):
            # A widget dies with its kernel. Without the reference to it, the still picture is shown.
            output.get("data", {}).pop(WIDGET, None)
    numbers.remember(notebook)


def keep_figures(saved, cell):
    """Put back the saved pictures that differ from the fresh ones only in fonts and rounding."""
    for old, new in zip(saved, figures.pictures(cell.get("outputs", [])), strict=False):
        if not figures.difference(old["image/png"], new["image/png"]):
            new["image/png"] = old["image/png"]


def refresh(path):
    """Run one notebook from its own folder, and save it."""
    notebook = nbformat.read(path, as_version=4)
    saved = [figures.pictures(cell.get("outputs", [])) for cell in notebook.cells]
    NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=CELL_TIMEOUT,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    for pictures, cell in zip(saved, notebook.cells, strict=True):
        keep_figures(pictures, cell)
    normalise(notebook)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notebooks", nargs="*", type=Path, default=CHAPTERS)
    failed = False
    for path in parser.parse_args().notebooks:
        try:
            refresh(path)
            print(f"Refreshed {path.name}")
        except (CellExecutionError, CellTimeoutError) as error:
            print(f"{path.name} failed and was not saved.\n{error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
