"""Results as a table for the terminal, as strict JSON and as CSV. Each curve is first made a plain record."""

import json
import math
from typing import Any

import pandas as pd

from ..files.table import some
from ..fitting.groups_result import GroupsFit
from ..fitting.results import Fit
from ..report import Report, number
from .wording import Wording

Record = dict[str, Any]


def record(fit: Fit) -> Record:
    estimates = {"params": fit.params, "stderr": fit.stderr, "intervals": fit.intervals()}
    return {"status": fit.status, **estimates, "rss": fit.rss, "n": fit.n}


def remarks(fit: Fit | GroupsFit, report: Report) -> list[str]:
    """What the fit's report says besides its numbers."""
    said = [report.headline] * (not report.headline.endswith(": ok.")) + list(report.notes[1:])
    if held := getattr(fit, "at_bound", ()):
        said.append(f"At a bound: {', '.join(held)}.")
    return said


def joint_records(fit: GroupsFit, shared: list[str]) -> dict[str, Record]:
    """Status, rss and n are the whole fit's. On a log axis, `ratio` is the EC50 over the first group's."""
    records, first = {}, fit.groups[0]
    for group in fit.groups:
        params, stderr = fit.params.loc[group].to_dict(), fit.stderr.loc[group].to_dict()
        intervals = {name: fit.interval(name, group) for name in params}
        if fit.curve.log_x and "center" not in shared and group != first:
            params["ratio"], intervals["ratio"] = fit.ratio(group, first), fit.ratio_interval(group, first)
        estimates = {"params": params, "stderr": stderr, "intervals": intervals}
        records[group] = {"status": fit.status, **estimates, "rss": fit.rss, "n": fit.n}
    return records


def joint_report(fit: GroupsFit, records: dict[str, Record], report: Report) -> str:
    lines = [repr(report)]
    for group, one in records.items():
        if "ratio" in one["params"]:
            ratio, low, high = map(number, (one["params"]["ratio"], *one["intervals"]["ratio"]))
            lines.append(f"Ratio of centers, {group} to {fit.groups[0]}: {ratio} ({low} to {high}).")
    return "\n".join(lines)


def as_table(records: dict[str, Record], fits: dict[str, Fit], wordings: dict[str, Wording]) -> str:
    names = list(next(iter(fits.values())).params)
    rows = [["curve", "status", *names]]
    remarked: dict[str, list[str]] = {}  # a remark that holds for many curves is made once
    for curve, one in records.items():
        cells = [""] * len(names)
        if curve in fits:
            report = wordings[curve].report(fits[curve].report())
            cells = [
                f"{value} ({interval})" if interval else value for _, value, _, interval in report.table[1:]
            ]
            for remark in remarks(fits[curve], report):
                remarked.setdefault(remark, []).append(curve)
        rows.append([curve, one["status"], *cells])
    good = sum(one["status"] == "ok" for one in records.values())
    headline = f"Status ok: {good} of {len(records)}. In brackets are 95% intervals."
    return repr(Report(headline, rows, [f"{some(curves)}: {note}" for note, curves in remarked.items()]))


def _plain(value: Any) -> Any:
    """JSON has no dates, no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if pd.isna(value) or value in (math.inf, -math.inf):
        return None
    return value.isoformat(timespec="seconds") if isinstance(value, pd.Timestamp) else value


def as_json(records: dict[str, Record], single: bool) -> str:
    objects = [{"name": name, **_plain(one)} for name, one in records.items()]
    return json.dumps(objects[0] if single else objects, indent=2, allow_nan=False)


def as_csv(records: dict[str, Record]) -> str:
    rows: list[Record] = []
    for curve, one in records.items():
        # A spreadsheet would run a name such as =A1. An apostrophe in front keeps it text.
        row = {"name": "'" * curve.startswith(tuple("=+-@")) + curve, "status": one["status"]}
        for name, value in one.get("params", {}).items():
            low, high = one["intervals"][name]
            row |= {
                name: value,
                f"{name}_stderr": one["stderr"].get(name),
                f"{name}_low": low,
                f"{name}_high": high,
            }
        rows.append(row | {"rss": one.get("rss"), "n": one.get("n"), "note": one["note"].replace("\n", " ")})
    return pd.DataFrame(rows, columns=[*max(rows, key=len)], dtype=object).to_csv(
        index=False, lineterminator="\n"
    )
