"""The page.

order     which term and which factor comes first
typeset   one expression, in LaTeX and in plain text
provisos  everything that was assumed, in words
spacing   widths and small type
layout    a statement, a chain or a verdict, in rows
"""

from .layout import Line, Shown
from .typeset import latex, text

__all__ = ["Line", "Shown", "latex", "text"]
