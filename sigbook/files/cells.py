"""Open a text file or a workbook as rows of text, numbered as a spreadsheet numbers them."""

import csv
import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from ..errors import InputError
from .values import Stored, is_value

MAX_MEGABYTES = 50
MAX_CELLS = 10_000_000
SAMPLE = 1000  # the layout of a file is judged from this many rows
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]  # what spreadsheets write
SEPARATORS = "\t;|, "  # in order of trust: "1,5;2,5" splits at commas too

# In a number format: quoted text, a bracketed colour or condition, or a character that is escaped or pads.
LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')

Rows = dict[int, Sequence[str]]


def read_cells(path: Path, sheet: str | None, notes: list[str]) -> tuple[Rows, str | None]:
    """The rows that are not empty, and the separator (None for a workbook)."""
    with path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)
    _check_size(len(content), "The file is")
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, sheet, notes), None
    if sheet is not None:
        raise InputError("Only an .xlsx workbook has sheets, and this file is not one.")
    encoding = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if encoding is None:
        raise InputError("The file is not .xlsx, or text in a known encoding. Save it as .xlsx or CSV UTF-8.")
    return _read_text(content.decode(encoding))


def _check_size(size: int, subject: str) -> None:
    if size > MAX_MEGABYTES * 10**6:
        raise InputError(f"{subject} over the limit of {MAX_MEGABYTES} MB. Keep only the data to be fitted.")


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.replace("\0", "").split()))


def _collect(rows: Iterable[Sequence[str]]) -> Rows:
    kept, width = {}, 0
    for number, row in enumerate(rows, 1):
        width = max(width, len(row))
        if number * width > MAX_CELLS:
            raise InputError(f"The table is over the limit of {MAX_CELLS:,} cells, counting empty ones.")
        if any(row):
            kept[number] = row
    return kept


def data_rows(rows: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    """Those of the first rows that hold at least an x and a y."""
    return [
        row for row in islice(rows, SAMPLE) if len(list(islice(filter(is_value, map(_tidy, row)), 2))) == 2
    ]


def _read_text(text: str) -> tuple[Rows, str]:
    def split(text: str, separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

    def tidy_rows(separator: str) -> Iterable[Sequence[str]]:
        for number, row in enumerate(split(text, separator), 1):
            if any("\n" in cell and data_rows(split(cell, separator)) for cell in row):
                raise InputError(f'Row {number} opens a quotation mark (") that swallows rows. Remove it.')
            yield tuple(map(_tidy, row))

    try:
        scores = {s: len(data_rows(split(text[:100_000], s))) for s in SEPARATORS}
        separator = next((s for s in SEPARATORS if s in text and scores[s] >= max(scores.values()) / 2), ",")
        return _collect(tidy_rows(separator)), separator
    except csv.Error as error:
        raise InputError(f'The file is not a table ({error}). Look for a stray quotation mark (").') from None


def _read_workbook(content: bytes, sheet: str | None, notes: list[str]) -> Rows:
    import openpyxl

    try:
        _check_size(
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist), "Unpacked, it is"
        )
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that we do not read
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            for page in sheets:
                if page.title.casefold() == sheet.casefold() if sheet else page.sheet_state == "visible":
                    page.reset_dimensions()  # some programs record them wrongly
                    rows = _collect(tuple(map(_cell_text, row)) for row in page.iter_rows())
                    if sheet or len(data_rows(rows.values())) > 1:
                        break
            else:
                page = None
    except ValueError:
        raise
    except Exception as error:  # a damaged archive fails in a dozen ways, in as many libraries
        raise InputError(f"The file is not a sound .xlsx workbook ({error}). Save it again as one.") from None
    titles = ", ".join(repr(each.title) for each in sheets)
    if page is None:
        raise InputError(
            f"No sheet {f'is named {sheet!r}' if sheet else 'holds a table'}. There are: {titles}."
        )
    if len(sheets) > 1 and not sheet:
        notes.append(f"Read the sheet {page.title!r} of {titles}. Choose another with --sheet (sheet=).")
    return rows


@lru_cache
def _is_percent(number_format: str) -> bool:
    """Does this format multiply by 100? Only a bare % does, and not one that is quoted or escaped."""
    return "%" in LITERAL.sub("", number_format)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float):
        # A cell that shows 45% holds 0.45. We read what it shows, as we would from a CSV of the same sheet.
        return Stored(f"{100 * value:.15g}%" if _is_percent(cell.number_format) else repr(value))
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else _tidy(str(value))
