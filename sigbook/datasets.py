"""The data sets that ship with the package, and their credits."""

import json
from pathlib import Path

import pandas as pd

from .errors import InputError

FOLDER = Path(__file__).parent / "data"
CREDITS = json.loads((FOLDER / "credits.json").read_text(encoding="utf-8"))


def _entry(name: str) -> dict[str, str]:
    if name not in CREDITS:
        raise InputError(f"There is no data set {name!r}. Choose from: {', '.join(CREDITS)}.")
    return CREDITS[name]


def load(name: str) -> pd.DataFrame:
    """Load one of the book's data sets. It needs no network.

    >>> load("nist_rat42").shape
    (9, 2)
    """
    dates = ["date"] if "date (ISO)" in _entry(name)["columns"] else None
    return pd.read_csv(FOLDER / f"{name}.csv", parse_dates=dates)


def credit(name: str) -> str:
    """Say what a data set holds, who collected it, and on what terms it is shared.

    >>> print(credit("iowa_electricity").splitlines()[2])
    Credit: US Energy Information Administration
    """
    return "\n".join(f"{field.capitalize()}: {text}" for field, text in _entry(name).items())
