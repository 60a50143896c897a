"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import sigbook as sb
from sigbook.datasets import FOLDER
from sigbook.files import cells

CLEAN = "dose,response\n0,0.5\n1.5,12.25\n10,48\n2000,1234.5\n"
NUMBERS = [[0, 0.5], [1.5, 12.25], [10, 48], [2000, 1234.5]]
DAYS = pd.to_datetime(["2020-01-30", "2020-01-31", "2020-02-01", "2020-02-02"])


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sb.read_table(path, columns, **options)

    return read


def column(*written, separator="\t"):
    return "".join(f"{x}{separator}{y}\n" for x, y in zip(["x", *range(99)], ["y", *written], strict=False))


def workbook(path, rows, before=None):
    """The table starts at B3."""
    book = openpyxl.Workbook()
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            book.active.cell(3 + i, 2 + j, value)
    if before:
        book.create_sheet(before, 0).append(["Read me"])
    book.save(path)
    return book


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "commas in a title too": "Run 3, Monday\nA, B\n" + CLEAN.replace(",", ";").replace(".", ","),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "title": "Experiment 12\n\n" + CLEAN,
    "details of the export": "Operator,Kim\nDate,2020-01-31\nWavelength,600\n" * 4 + CLEAN,
    "units": CLEAN.replace("response\n", "response\nmM,cm\n"),
    "remark below": CLEAN + "\nSource: our lab\n",
    "empty rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "starts at B3": ",,\n,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "letter case": CLEAN.replace("dose,response", " DOSE ,Response "),
    "percent signs": "dose,response\n0,0.5%\n1.5,12.25 %\n10,48%\n2000,1234.5%\n",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("2000", "2 000"),
    "odd unused column": 'dose,note,response\n0,"1,234",0.5\n1.5,OVER,12.25\n10,"a\nb",48\n2000,<1,1234.5\n',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_same_numbers(read, content):
    assert read(content, "dose", "response").to_numpy().tolist() == NUMBERS


@pytest.mark.parametrize("name", ["covid19_early_2020", "plate_reader_tecan_96_wells", "palmer_penguins"])
def test_clean_files_agree_with_pandas(name):
    table = sb.read_table(FOLDER / f"{name}.csv").reset_index(drop=True)
    pd.testing.assert_frame_equal(table, sb.load(name), check_dtype=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_survive_the_encoding(read, encoding):
    table = read(CLEAN.replace("dose,response", "Dose (µM),Größe ± 2 °C").encode(encoding))
    assert list(table) == ["Dose (µM)", "Größe ± 2 °C"]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d/%m/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%y",
    ]
    + ["%B %d, %Y", "%A, %d %B %Y", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"],
)
def test_spellings_of_dates(read, spelling):
    assert list(read(column(*DAYS.strftime(spelling)), "y").y) == list(DAYS)


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1.234", "2.345,5"], {}, [1234, 2345.5]),
        (["1.234", "2.345"], {}, [1.234, 2.345]),
        (["1,234", "548"], {"decimal": "."}, [1234, 548]),
        (["1,234", "548"], {"decimal": ","}, [1.234, 548]),
        (["−1e-3", "NA", "", "#N/A", "2"], {}, [-0.001, np.nan, np.nan, np.nan, 2]),
        (["1", "over", "2"], {"missing": "OVER"}, [1, np.nan, 2]),
        (["0:00:00", "0:15:00", "26:30:00"], {}, [0, 0.25, 26.5]),
        (["03/04/2020"] * 2, {"dates": "dmy"}, pd.to_datetime(["2020-04-03"] * 2)),
        (["03/04/2020"] * 2, {"dates": "mdy"}, pd.to_datetime(["2020-03-04"] * 2)),
        (["20/01/30", "20/01/31"], {"dates": "ymd"}, DAYS[:2]),
    ],
)
def test_the_column_or_an_option_settles_a_value(read, written, options, expected):
    np.testing.assert_array_equal(read(column(*written), "y", **options).y, expected)


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        (["548", "1,234"], "--decimal"),
        (["0.5", "1,234"], "--decimal"),
        (["0.5", "0,7"], "decimal mark"),
        (["1", "<0.01", "2"], "--missing"),
        (["1", "OVER", "2"], "--missing"),
        (["1", "#DIV/0!", "2"], "not a number"),
        (["1", "10²", "2"], "not a number"),
        (["1", "1e999"], "too large"),
        (["40%", "0.5"], "% sign"),
        (["03/03/2020", "03/04/2020"], "3 April 2020 or 04 March 2020"),
        (["20/01/20", "20/01/23"], "--dates"),
        (["25/04/2020", "04/26/2020"], "not a date"),
        (["2020-01-31", "2020"], "not a date"),
        (["23:45:00", "00:15:00"], "midnight"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_row_and_column(read, written, advice):
    with pytest.raises(ValueError, match=f"row 3, column 'y'.*{advice}") as error:
        read(column(*written), "y")
    assert written[1] in str(error.value)


def test_serial_numbers_are_dates_only_under_that_name(read):
    table = read("Date,cases\n43860,43860\n43861,43861\n")
    assert list(table.Date) == list(DAYS[:2]) and list(table.cases) == [43860, 43861]


def test_semicolons_leave_a_point_in_doubt_until_another_column_settles_it(read):
    with pytest.raises(ValueError, match="ambiguous"):
        read(column("548", "1.234", separator=";"), "y")
    assert list(read("x;y\n0.5;548\n1;1.234\n", "y").y) == [548, 1.234]
    assert list(read("x;y\n0,5;548\n1;1,234\n", "y").y) == [548, 1.234]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no data"),
        ("dose,response\n", "no table"),
        (bytes(range(256)) * 4, "known encoding"),
        (b"PK\x03\x04 cut short", "not a sound .xlsx"),
        (CLEAN.replace("1234.5", "1,234.5"), "Row 5 has 3 fields"),
        ('dose,response,note\n1,2,"\n3,4,"\n5,6,\n', "Row 2 opens a quotation"),
        ("name,dose,response\na,1,2\nb,3,4\nTotal,4,6\n", "Row 4 is a summary"),
        ("well,0,1,2\nA1,5,6,7\nA2,5,7,9\n", "--transpose"),
        (CLEAN.replace("dose", "time"), "No column is named 'dose'.*'time', 'response'"),
        ("dose,dose\n1,2\n3,4\n", r"Several columns.*dose \(A\)"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, "dose")


def test_what_is_skipped_or_left_as_text_is_said(read, caplog):
    table = read("My title\nx,y,z\n1,2,3\n2,OVER,4\n3,5,5\n")
    assert list(table.y) == ["2", "OVER", "5"] and list(table.z) == [3, 4, 5]
    assert list(table.index) == [3, 4, 5]
    assert "row 1 ('My title')" in caplog.text and "row 4, column 'y'" in caplog.text


def test_no_header_loses_no_row(read):
    assert read(CLEAN.split("\n", 1)[1], "A", "B").to_numpy().tolist() == NUMBERS


def test_numbers_can_name_columns(read):
    assert read("time,1,2\n0,5,6\n1,7,8\n").to_dict("list") == {"time": [0, 1], "1": [5, 7], "2": [6, 8]}


def test_labels_stay_as_written(read, caplog):
    table = read("g,x,y\n007,1,2\nNA,3,4\nAa,5,6\naa,7,8\n", "x", labels="G")
    assert list(table.G) == ["007", "NA", "Aa", "aa"]
    assert "'Aa' and 'aa'" in caplog.text


def test_wells_as_rows_inside_an_export(read):
    export = "Cycle,1,2,3\nTime,0,10,20\nA1,5,6,7\nA2,5,OVER,9\n\nShaking,300\n"
    assert read(export, "time", "a1", rows="2:4", transpose=True).to_numpy().tolist() == [
        [0, 5],
        [10, 6],
        [20, 7],
    ]
    with pytest.raises(ValueError, match="column C, row 'a2'"):
        read(export, "a2", rows="2:4", transpose=True)


def test_workbook(tmp_path, caplog):
    path = tmp_path / "data.xlsx"
    rows = [[day, 1.234, 0.45, datetime.timedelta(hours=26.5)] for day in DAYS]
    book = workbook(path, [["Date", "Mass", "Share", "Time"], *rows], before="Notes")
    for cell in book["Sheet"]["D"]:
        cell.number_format = "0.0%"
    book.save(path)
    table = sb.read_table(path, decimal=",")
    assert list(table.Date) == list(DAYS) and list(table.index) == [4, 5, 6, 7]
    assert table.iloc[0, 1:].tolist() == [1.234, 45, 26.5]
    assert "Read the sheet 'Sheet'" in caplog.text
    with pytest.raises(ValueError, match="No sheet is named 'Data'.*'Notes', 'Sheet'"):
        sb.read_table(path, sheet="Data")


def test_error_cell_in_a_workbook_is_not_taken_for_an_empty_one(tmp_path):
    workbook(tmp_path / "data.xlsx", [["x", "y"], [1, 2], [2, "#DIV/0!"], [3, 4]])
    with pytest.raises(ValueError, match="row 5, column 'y': '#DIV/0!'"):
        sb.read_table(tmp_path / "data.xlsx", ["y"])


def test_size_limits(tmp_path, read, monkeypatch):
    monkeypatch.setattr(cells, "MAX_MEGABYTES", 1)
    with pytest.raises(ValueError, match="file is over the limit of 1 MB"):
        read(CLEAN * 30_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 1_000_001)
    with pytest.raises(ValueError, match="Unpacked.*1 MB"):
        sb.read_table(tmp_path / "big.xlsx")
    with pytest.raises(ValueError, match="10,000,000 cells"):
        read("," * 10_000 + "\n" + "1,2\n" * 2000)


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        *(
            (each, 45)
            for each in ("0%", r"0.00\ %", "0.0%_);(0.0%)", '0" "%', "[Red]0.0%;-0.0%", "#,##0.0 %")
        ),
        *((each, 0.45) for each in ('0.00"%"', r"0.00\%", "0.00_%", "0.00", '0.00" per 10%"')),
    ],
)
def test_a_cell_is_read_as_a_percentage_just_when_it_is_shown_as_one(tmp_path, number_format, shown):
    book = openpyxl.Workbook()
    for row in ["x", "y"], [1, 0.45], [2, 0.45], [3, 0.45]:
        book.active.append(row)
    for cell in book.active["B"][1:]:
        cell.number_format = number_format
    book.save(tmp_path / "a.xlsx")
    assert sb.read_table(tmp_path / "a.xlsx", ["y"])["y"].tolist() == pytest.approx([shown] * 3)
