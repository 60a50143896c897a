"""Print the benchmarks as Markdown tables: python -m benchmarks [PART ...] [--screen FILE]"""

import argparse
from itertools import chain

import pandas as pd

from . import accuracy, activations, coverage, fitting, mixed, mixed_coverage, others, regression


def read_screen(path):
    """Doses, responses and best costs from a CSV file whose dose columns have numbers for headers."""
    table = pd.read_csv(path)
    doses = pd.to_numeric(table.columns.to_series(), errors="coerce").dropna()
    best = table["best_rss"].to_numpy() if "best_rss" in table else None
    return doses.to_numpy(), table[doses.index].to_numpy(), best


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def share(value):
    return "–" if pd.isna(value) else f"{100 * value:.1f}%"


def show(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def race(rows):
    cells = ([work, peer, duration(a), duration(b), f"{b / a:.3g}×"] for work, peer, a, b in rows)
    show(["Work", "Against", "sigbook", "Peer", "Ratio"], cells)


def show_times(screen):
    rows = chain(fitting.timings(), mixed.timings(), others.timings())
    show(["Work", "Time"], ([work, duration(seconds)] for work, seconds in rows))
    print(f"Fitting 100,000 curves takes {fitting.memory():.0f} MB at its peak, output included.\n")


def show_accuracy(screen):
    show(
        ["Data", "Curves", "Within 1%", "Within 0.1%", "Worst excess", "curve_fit within 1%"],
        (
            [work, f"{count:,}", f"{near:.2%}", f"{nearer:.2%}", f"{max(worst, 0):.3%}", share(peer)]
            for work, count, near, nearer, worst, peer in accuracy.rows(screen)
        ),
    )


def width(value):
    return "–" if pd.isna(value) else f"{value:.3g}".replace("inf", "∞")


def show_coverage(screen):
    header = ["Study", "lower", "upper", "rate", "center", "Withheld", "Width", "Constant: center", "Width"]
    forms = [share] * 5 + [width, share, width]
    rows = coverage.rows()
    show(
        header,
        ([name, *(form(cell) for form, cell in zip(forms, cells, strict=True))] for name, *cells in rows),
    )


def show_mixed_coverage(screen):
    header = ["Study", "upper", "rate", "center", "Not ok", "Width"]
    show(header, ([name, *map(share, shares), width(size)] for name, *shares, size in mixed_coverage.rows()))


PARTS = {
    "fitting": lambda screen: race(fitting.rows(screen)),
    "activations": lambda screen: race(activations.rows()),
    "regression": lambda screen: race(regression.rows()),
    "times": show_times,
    "accuracy": show_accuracy,
    "coverage": show_coverage,
    "mixed": show_mixed_coverage,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--screen", type=read_screen, help=read_screen.__doc__)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    for part in arguments.parts or PARTS:
        print(f"## {part.capitalize()}\n")
        PARTS[part](arguments.screen)
