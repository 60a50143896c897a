"""What the chapters use besides mathematics: figures, sliders, tables and exercises."""

from ..style import BLUE, GREEN, GREY, INK, ORANGE, PALETTE, PURPLE, RED, SKY
from .exercises import Exercise, Verdict
from .figures import figure, guide, panels, show
from .fingerprint import ROUNDING_NOISE
from .labels import label
from .sliders import slider
from .tables import table

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "INK",
    "ORANGE",
    "PALETTE",
    "PURPLE",
    "RED",
    "ROUNDING_NOISE",
    "SKY",
    "Exercise",
    "Verdict",
    "figure",
    "guide",
    "label",
    "panels",
    "show",
    "slider",
    "table",
]
