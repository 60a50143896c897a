"""`sigbook fit`: from a file to fitted curves."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..errors import InputError
from ..files import values
from ..files.table import Table
from ..fitting.groups import fit_groups
from ..fitting.one_curve import fit
from ..fitting.plots import MOST_PANELS
from . import output
from .columns import Columns, Series
from .saving import check_outputs, save_plot
from .wording import Wording


def run(flags: Namespace) -> None:
    check_outputs(flags)
    options = {name: getattr(flags, name) for name in ("curve", "log_x", "mirror", "noise", "robust")}
    options["fixed"] = {name: _fixed_value(name, text, flags) for name, text in flags.fix}
    if len(options["fixed"]) < len(set(flags.fix)):
        raise InputError("--fix was given two values for the same parameter.")
    columns = Columns(flags)
    table, curves = columns.table, columns.curves()
    if flags.share and (flags.cumulative or len(curves) < 2):
        raise InputError("--share needs several curves (see --by), and does not work with --cumulative.")
    if flags.plot and not flags.share and len(curves) > MOST_PANELS:
        raise InputError(
            f"--plot draws up to {MOST_PANELS} curves, and there are {len(curves)}. Leave it out."
        )

    series, fits, errors = {}, {}, {}
    for name, (y, places) in tqdm(curves.items(), unit=" curves", delay=2, leave=False, disable=None):
        try:
            series[name] = columns.series(y, places)
        except ValueError as error:
            errors[name] = str(error)
            continue
        try:
            if not flags.share:
                fits[name] = fit(**series[name].arguments, **options, cumulative=flags.cumulative)
        except ValueError as error:
            errors[name] = Wording(table, series[name].places).error(error)
    if len(errors) == len(curves):
        raise InputError(next(iter(errors.values())))

    if flags.share:
        shared = ",".join(flags.share).lower().replace(",", " ").split()
        joint, places = _fit_together(series, shared, options, table)
        report = Wording(table, places).report(joint.report())
        notes = "\n".join(output.remarks(joint, report))
        records = output.joint_records(joint, [*shared, *options["fixed"]])
        records = {name: record | {"note": notes} for name, record in records.items()}
        text = output.joint_report(joint, records, report)
    else:
        records = {}
        for name, result in fits.items():
            report = Wording(table, series[name].places).report(result.report())
            notes = "\n".join(output.remarks(result, report))
            records[name] = output.record(result) | {"note": notes}
    records |= {name: {"status": "error", "note": error} for name, error in errors.items()}
    records = {name: records[name] for name in curves}
    table.notes += [f"{name!r} was not fitted. {error}" for name, error in errors.items()]

    single = len(curves) == 1 and not flags.by
    if single:
        (name,) = curves
        text = repr(Wording(table, series[name].places).report(fits[name].report()))
    elif not flags.share:
        wordings = {name: Wording(table, series[name].places, details=False) for name in fits}
        text = output.as_table(records, fits, wordings)
    if flags.plot:
        save_plot(joint if flags.share else fits[name] if single else fits, flags.plot)
    if flags.csv == "-":
        text = output.as_csv(records).rstrip("\n")
    elif flags.csv:  # Excel needs the byte-order mark to know that this is UTF-8
        Path(flags.csv).write_text(output.as_csv(records), encoding="utf-8-sig")
    for note in dict.fromkeys(table.notes):
        print(note, file=sys.stderr)
    print(output.as_json(records, single) if flags.json else text)


def _fixed_value(name: str, text: str, flags: Namespace) -> Any:
    try:
        if name == "center" and values.DATE.fullmatch(text):
            return pd.Timestamp(values.read_dates([text], flags.dates)[0])
        return float(text)
    except ValueError:
        raise InputError(
            f"--fix {name} needs a number such as 0.5 (or a date, for center), not {text!r}."
        ) from None


def _fit_together(
    series: dict[str, Series], shared: list[str], options: dict[str, Any], table: Table
) -> tuple[Any, np.ndarray]:
    parts = [one.arguments for one in series.values()]
    arguments = {role: pd.concat([part[role] for part in parts], ignore_index=True) for role in parts[0]}
    groups = [name for name, one in series.items() for _ in one.places]
    places = np.concatenate([one.places for one in series.values()])
    try:
        return fit_groups(groups=groups, shared=shared, **arguments, **options), places
    except ValueError as error:
        raise InputError(Wording(table, places).error(error)) from None
