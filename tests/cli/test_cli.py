"""The command line gives the published results, strict output, and one line for a bad file or flag."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sigbook as sb
from sigbook.cli import book, main
from sigbook.datasets import FOLDER

PASTURE = FOLDER / "nist_rat42.csv"
MUSTARD = FOLDER / "sinapis_alba_herbicides.csv"
X = np.arange(12.0)
Y = (10 * sb.sigmoid(X - 5) + np.random.default_rng(0).normal(0, 0.1, 12)).round(2)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main([str(argument) for argument in arguments]) == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def fitted(run):
    def fitted(*arguments):
        return json.loads(run("fit", *arguments, "--json").out, parse_constant=pytest.fail)

    return fitted


@pytest.fixture
def saved(tmp_path):
    def saved(columns):
        pd.DataFrame(columns).to_csv(tmp_path / "data.csv", index=False)
        return tmp_path / "data.csv"

    return saved


def spoilt(values, place, text):
    return [text if index == place else value for index, value in enumerate(values)]


def test_two_columns_need_no_names_and_give_the_certified_values(fitted):
    result = fitted(PASTURE, "--fix", "lower=0")
    assert result["status"] == "ok"
    assert result["rss"] == pytest.approx(8.0565229338)  # NIST's Rat42
    assert result["params"]["upper"] == pytest.approx(72.462237576)
    assert result["intervals"]["upper"][0] < 72.46 < result["intervals"]["upper"][1]


def test_python_dash_m():
    done = subprocess.run(
        [sys.executable, "-m", "sigbook", "fit", "absent.csv"], capture_output=True, text=True
    )
    assert done.returncode == 2 and done.stderr.startswith("sigbook: absent.csv: ")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--curve", "Gompertz", "--mirror"], {"curve": "gompertz", "mirror": True}),
        (["--log-x"], {"log_x": True}),
        (["--noise", "poisson"], {"noise": "poisson"}),
        (["--trials", "N"], {"trials": "n"}),
        (["--trials", "120"], {"trials": 120}),
        (["--weights", "n"], {"weights": "n"}),
        (["--cumulative"], {"cumulative": True}),
        (["--fix", "lower=0", "--fix", "upper=100"], {"fixed": {"lower": 0, "upper": 100}}),
    ],
)
def test_flags_are_the_fitters_options(fitted, saved, flags, options):
    data = {"x": X + 1, "y": [1, 2, 5, 11, 28, 49, 74, 87, 95, 97, 99, 100], "n": 100 + X}
    expected = sb.fit("x", "y", data=pd.DataFrame(data), **options)
    assert fitted(saved(data), "--y", "Y", *flags)["params"] == pytest.approx(expected.params)


def test_missing_values_and_outliers_are_named_by_their_rows(run, saved):
    path = saved({"x": np.tile(X, 2), "y": spoilt(spoilt([*Y, *(Y + 0.05)], 1, "NA"), 9, 2.0)})
    printed = run("fit", path, "--robust")
    assert "'y' is missing: row 3." in printed.err and "(in row 11)" in printed.out


def test_json_is_strict_where_the_data_set_no_bound(fitted, saved):
    result = fitted(saved({"x": X, "y": np.exp(X / 3)}))
    assert result["status"] == "no upper plateau"
    assert result["params"]["upper"] is None and result["intervals"]["upper"][1] is None


def test_dates(fitted, saved):
    path = saved({"day": pd.date_range("2020-03-08", periods=12).strftime("%d/%m/%Y"), "y": Y})
    assert fitted(path)["params"]["center"][:10] in ("2020-03-12", "2020-03-13")
    assert fitted(path, "--fix", "center=2020-03-14")["params"]["center"] == "2020-03-14T00:00:00"


def test_a_bad_column_spoils_no_other(run, fitted, saved):
    path = saved({"t": X, "a": Y, "b": spoilt(Y, 3, "OVER"), "c": 2 * Y, "remark": spoilt([""] * 12, 2, "?")})
    a, b, c = fitted(path)
    assert (a["status"], b["status"], c["status"]) == ("ok", "error", "ok")
    assert "row 5, column 'b': 'OVER'" in b["note"]
    assert c["params"]["upper"] == pytest.approx(2 * a["params"]["upper"])
    printed = run("fit", path)
    assert "ok: 2 of 3" in printed.out and "'OVER'" in printed.err and "Not used: 'remark'" in printed.err
    assert fitted(path, "--y", "a")["params"] == a["params"]


def test_a_bad_group_spoils_no_other(fitted, saved):
    groups = ["NA"] * 12 + ["bad"] * 12 + ["short"]
    path = saved({"g": groups, "x": [*X, *X, 1], "y": [*Y, *spoilt(Y, 0, "<0.01"), 1]})
    good, bad, short = fitted(path, "--by", "g")
    assert good["name"] == "NA" and good["params"] == pytest.approx(sb.fit(X, Y).params)
    assert "row 14" in bad["note"] and "Too few points" in short["note"]


def test_shared_plateaus(run, fitted):
    flags = (MUSTARD, "--curve", "hill", "--by", "herbicide", "--share", "lower,upper")
    glyphosate, bentazone = fitted(*flags)
    assert glyphosate["params"]["upper"] == bentazone["params"]["upper"]
    assert bentazone["params"]["ratio"] == pytest.approx(28.638392 / 66.933054, rel=1e-5)  # published.json
    assert "bentazone to glyphosate: 0.42" in run("fit", *flags).out


def test_csv_keeps_names_as_text(run, saved, tmp_path):
    path = saved({"t": X, "=A1": Y, "$\\x$ µ": Y})
    printed = pd.read_csv(io.StringIO(run("fit", path, "--csv").out))
    assert list(printed["name"]) == ["'=A1", "$\\x$ µ"]
    assert printed.loc[0, ["upper_low", "upper_high"]].tolist() == pytest.approx(
        sb.fit(X, Y).interval("upper")
    )
    run("fit", path, "--csv", tmp_path / "out.csv", "--plot", tmp_path / "out.png")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), printed)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_plot_of_groups_with_dates(run, saved, tmp_path):
    days = list(pd.date_range("2020-03-08", periods=12))
    path = saved({"g": np.repeat(list("abcd"), 12), "day": days * 4, "y": np.tile(Y, 4)})
    run("fit", path, "--by", "g", "--plot", tmp_path / "out.pdf")
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--nonsense"], "unrecognized"),
        (["--curve", "cubic"], "richards, hill."),
        (["--by", "x"], "besides that of --by"),
        (["--rows", "50:60"], "nothing in rows 50:60"),
        (["--trials", "0"], "above 0"),
        (["--fix", "lower"], "lower=0"),
        (["--fix", "lower=low"], "needs a number"),
        (["--fix", "top=1"], "Unknown parameter"),
        (["--x", "time"], "No column is named 'time'"),
        (["--x", "x", "--y", "x"], "only one part"),
        (["--share", "upper"], "several curves"),
        (["--rows", "top"], "17:113"),
        (["--trials", "5"], "in row 7"),
        (["--csv", "--json"], "cannot both"),
        (["--plot", "out.doc"], ".png"),
        (["--plot", "absent/out.png"], "no folder"),
        (["--csv", "./data.csv"], "never overwritten"),
        (["--plot", "data.csv"], "never overwritten"),
    ],
)
def test_a_bad_flag_gets_one_line(saved, capsys, monkeypatch, flags, cause):
    path = saved({"x": X, "y": [0, 0, 1, 2, 4, 6, 8, 9, 10, 10, 10, 10]})
    before = path.read_bytes()
    monkeypatch.chdir(path.parent)
    assert main(["fit", str(path), *flags]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and cause in printed.err
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"": range(12), "x": X, "y": Y}, "has no name"),
        ({"Time": [None] * 11 + [1], "a": X, "b": Y}, "mostly empty"),
        ({"name": list("abcdefghijkl"), "y": Y}, "two columns of numbers"),
        ({"y": Y, "day": pd.date_range("2020-03-08", periods=12)}, "holds dates"),
    ],
)
def test_x_is_not_guessed_when_in_doubt(saved, capsys, columns, cause):
    assert main(["fit", str(saved(columns))]) == 2
    assert cause in capsys.readouterr().err


def test_book_keeps_the_readers_edits(run, tmp_path):
    folder = tmp_path / "my book"
    run("book", folder, "--no-open")
    assert {file.name for file in book.NOTEBOOKS.glob("*.ipynb")} <= {file.name for file in folder.iterdir()}
    edited, deleted = sorted(folder.iterdir())[:2]
    edited.write_text("mine")
    deleted.unlink()
    assert f"Kept your version of {edited.name}." in run("book", folder, "--no-open").out
    assert (
        edited.read_text() == "mine" and deleted.read_bytes() == (book.NOTEBOOKS / deleted.name).read_bytes()
    )


def test_book_opens_in_place_on_localhost_with_a_token(run, monkeypatch):
    from jupyterlab.labapp import LabApp

    launches = []
    monkeypatch.setattr(LabApp, "launch_instance", launches.append)
    assert run("book", book.NOTEBOOKS).out == ""
    (arguments,) = launches
    assert {"--ServerApp.ip=127.0.0.1", f"--ServerApp.root_dir={book.NOTEBOOKS.resolve()}"} <= set(arguments)
    assert "00_start_here.ipynb" in str(arguments) and "token" not in str(arguments)


def test_book_names_the_extra(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["book", str(tmp_path)]) == 2
    assert "[book]" in capsys.readouterr().err


def test_a_name_that_reads_like_a_note_is_left_alone(run, saved):
    x, names = np.tile(np.arange(10.0), 2), ["mirror=True", "at position 99"]
    y = 10 * sb.sigmoid(x - np.repeat([4, 5], 10)) + np.random.default_rng(0).normal(0, 0.2, 20)
    path = saved(pd.DataFrame({"x": x, "y": y, "name": np.repeat(names, 10)}))
    text = str(run("fit", path, "--x", "x", "--y", "y", "--by", "name", "--share", "upper"))
    assert all(f"center ({name})" in text for name in names)


def test_one_note_speaks_for_many_curves_and_names_the_flag(run, saved):
    random, x = np.random.default_rng(0), np.arange(60)
    totals = {name: random.poisson(400 * sb.sigmoid_derivative((x - 30) / 6)).cumsum() for name in "ab"}
    text = str(run("fit", saved(pd.DataFrame({"x": x} | totals)), "--x", "x"))
    assert (
        text.count("errors add up as those of a running total")
        == text.count("fit it with --cumulative.")
        == 1
    )


def test_the_help_says_that_outliers_are_left_out(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    assert "leave them out" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("more", [[], ["--share", "upper"]])
def test_several_curves_say_that_their_controls_died(run, saved, more):
    path = saved({"dose": [0, 1, 2, 4, 8, 16], "a": [2, 3, 5, 10, 16, 19], "b": [3, 3, 4, 8, 14, 19]})
    text = run("fit", path, "--x", "dose", "--curve", "hill", "--trials", 20, *more).out
    assert text.count("controls responded") == 1 and "4.41" in text


@pytest.mark.parametrize("more", [[], ["--share", "lower"]])
def test_one_curve_that_turns_back_is_reported_among_others(run, fitted, saved, more):
    path = saved({"x": X, "rises": Y, "turns": np.minimum(Y, Y[::-1])})
    assert "peak near x = " in run("fit", path, "--x", "x", *more).out
    assert "not S-shaped" in str(fitted(path, "--x", "x", *more))


def test_the_hint_about_doses_names_the_flag(run, saved):
    y = np.array([99, 100, 96, 90, 77, 55, 31, 16, 8, 6])
    path = saved({"dose": np.logspace(-3, 1.5, 10), "a": y, "b": y + 1})
    for more in ["--y", "a"], []:
        text = run("fit", path, "--x", "dose", *more).out
        assert text.count("--log-x") == 1 and "smaller x" not in text


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("--csv", "b.csv"),
        ("--csv", "lab.xlsx"),
        ("--plot", "a.png"),
        ("--plot", "a.pdf"),
        ("--plot", "a.svg"),
    ],
)
def test_only_an_earlier_result_is_replaced_unasked(tmp_path, capsys, flag, name):
    data, other = tmp_path / "data.csv", tmp_path / name
    data.write_text("x,y\n0,0\n1,1\n2,3\n3,7\n4,9\n5,10\n", encoding="utf-8")
    other.write_bytes(b"name,status,weight\nmouse,well,20\n")
    command = ["fit", str(data), flag, str(other)]
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err
    assert other.read_bytes() == b"name,status,weight\nmouse,well,20\n"
    assert main([*command, "--overwrite"]) == 0 and b"mouse" not in other.read_bytes()
    assert main(command) == 0


def test_no_repeated_flag_is_dropped(tmp_path, capsys):
    path, groups = tmp_path / "data.tsv", [("wt", "a"), ("wt", "a, b"), ("wt, a", "b"), ("mut", "a")]
    rows = [f"{a}\t{b}\t{x}\t{y}\n" for a, b in groups for x, y in enumerate([0, 1, 3, 7, 9, 10])]
    path.write_text("strain\tdrug\tx\ty\n" + "".join(rows), encoding="utf-8")
    assert main(["fit", str(path), "--by", "strain", "--by", "drug", "--json"]) == 0
    curves = json.loads(capsys.readouterr().out)
    assert [curve["n"] for curve in curves] == [6] * 4 and curves[0]["name"] == "wt, a"
    for flags in ["--curve", "hill", "--curve", "probit"], ["--fix", "lower=0", "--fix", "lower=1"]:
        assert main(["fit", str(path), *flags]) == 2 and flags[0] in capsys.readouterr().err


def test_too_many_curves_to_plot_are_refused_before_any_is_fitted(tmp_path, capsys, monkeypatch):
    path = tmp_path / "wide.csv"
    pd.DataFrame({"x": range(6)} | {f"w{k}": [0, 1, 3, 7, 9, 10] for k in range(401)}).to_csv(
        path, index=False
    )
    monkeypatch.setattr("sigbook.cli.fit.fit", None)
    assert main(["fit", str(path), "--plot", str(tmp_path / "a.png")]) == 2
    assert "up to 400" in capsys.readouterr().err
