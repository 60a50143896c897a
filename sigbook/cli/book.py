"""`sigbook book`: lay out the notebooks and open them."""

import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError

PACKAGE = Path(__file__).parent.parent
# A wheel carries the notebooks inside the package. A checkout keeps them beside it.
NOTEBOOKS = PACKAGE / "notebooks" if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent / "notebooks"


def run(arguments: Namespace) -> None:
    folder = arguments.folder.expanduser().resolve()
    if folder != NOTEBOOKS.resolve():
        copy_book(folder)
    if not arguments.no_open:
        open_book(folder)


def copy_book(folder: Path) -> None:
    """Copy the files that the folder lacks. Nothing already there is touched."""
    folder.mkdir(parents=True, exist_ok=True)
    files = sorted(file for file in NOTEBOOKS.iterdir() if file.is_file() and not file.name.startswith("."))
    new = [file for file in files if not (folder / file.name).exists()]
    for file in new:
        shutil.copyfile(file, folder / file.name)
    kept = [file.name for file in files if (folder / file.name).read_bytes() != file.read_bytes()]
    print(f"The book is in {folder}: {len(new)} files copied, {len(files) - len(new)} already there.")
    if kept:
        print(f"Kept your version of {', '.join(kept)}. For a fresh copy, rename yours and run this again.")


def open_book(folder: Path) -> None:
    """Run JupyterLab until the reader stops it. It makes its own token."""
    if find_spec("jupyterlab") is None:
        raise InputError(
            'JupyterLab is not installed. It comes with the `book` extra: run pip install ".[book]" in '
            'the project\'s folder, or pip install "sigbook[book] @ git+URL" with its address.'
        )
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(
        [
            "--ServerApp.ip=127.0.0.1",
            f"--ServerApp.root_dir={folder}",
            "--ServerApp.allow_root=True",  # in a container, root is often the only user
            "--LabApp.default_url=/lab/tree/00_start_here.ipynb",
        ]
    )
