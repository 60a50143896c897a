"""What became of a claim."""

from dataclasses import dataclass, field

import sympy as sp


@dataclass(frozen=True)
class Decision:
    """`status` is "proved", "refuted" or "undecided". Only "proved" is truthy.

    A refutation has a `counterexample`, from variables to numbers, and the two sides' `values` there.
    An undecided claim may have a `remark`, which says what to write instead.
    """

    status: str
    counterexample: dict[sp.Expr, sp.Expr] | None = None
    values: tuple[sp.Expr, ...] = field(default=(), repr=False)
    remark: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.status == "proved"
