"""The flags of the command line."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError


class Once(argparse.Action):
    """Store a flag's value, and refuse a second one, which argparse would silently put in its place."""

    def __call__(self, parser: Any, flags: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        given = vars(flags).setdefault("given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{flag} takes one value, but was given {given[self.dest]} and {value}")
        setattr(flags, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, Once)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _fixed(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value:
        raise argparse.ArgumentTypeError(f"write a name and a value, as in lower=0, not {text!r}")
    return name.strip().lower(), value


def parser() -> Parser:
    top = Parser(prog="sigbook", description="Fit S-shaped curves, or open the book.")
    commands = top.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="fit a curve to the data in a file")
    fit.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV or .xlsx, up to 50 MB")

    add = fit.add_argument_group("columns").add_argument
    add("--x", metavar="COLUMN", help="times, dates or doses (default: the first column of numbers)")
    add(
        "--y", metavar="COLUMN", action="append", default=[], help="may be repeated (default: all the others)"
    )
    add("--by", metavar="COLUMN", action="append", default=[], help="a curve for each group; may be repeated")

    add = fit.add_argument_group("curve").add_argument
    curves = "logistic (default), hill, gompertz, richards, probit or algebraic"
    add("--curve", metavar="NAME", default="logistic", type=str.lower, help=curves)
    add("--fix", metavar="NAME=VALUE", type=_fixed, action="append", default=[], help="may be repeated")
    add("--log-x", action="store_true", help="use the logarithm of x, as for doses")
    add("--mirror", action="store_true", help="make a lopsided curve lean the other way")
    add(
        "--share", metavar="NAMES", action="append", help="parameters common to all curves, as in lower,upper"
    )

    add = fit.add_argument_group("noise").add_argument
    add(
        "--noise",
        metavar="KIND",
        type=str.lower,
        help="constant, proportional, poisson or binomial (default: learnt from the residuals)",
    )
    add("--trials", metavar="COLUMN", help="y counts successes out of this column, or out of this number")
    add("--weights", metavar="COLUMN", help="how much each point counts")
    add("--cumulative", action="store_true", help="y is a running total of counts")
    add("--robust", action="store_true", help="find outliers, name them and leave them out")

    add = fit.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with a table)")
    add("--rows", metavar="FIRST:LAST", help="where the table is, starting with its header")
    add("--transpose", action="store_true", help="each curve is a row of the file")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, . or ,")
    add("--dates", choices=["dmy", "mdy", "ymd"], help="the order of day, month and year")
    add("--missing", metavar="TEXT", action="append", default=[], help="treat such cells as empty")

    output = fit.add_argument_group("output")
    output.add_argument("--plot", metavar="OUT.png", type=Path, help="save a figure (PNG, PDF or SVG)")
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--csv", metavar="OUT.csv", nargs="?", const="-", help="print CSV, or save it")
    output.add_argument("--overwrite", action="store_true", help="replace a file that sigbook did not write")

    book = commands.add_parser("book", help="copy the notebooks to a folder and open JupyterLab")
    book.add_argument(
        "folder",
        metavar="FOLDER",
        type=Path,
        nargs="?",
        default="sigbook-notebooks",
        help="default: %(default)s",
    )
    book.add_argument("--no-open", action="store_true", help="only copy them")
    return top
