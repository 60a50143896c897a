"""Identities between matrices of any size.

A matrix expression is multiplied out into words, each a product of letters: matrices, their transposes and
inverses. An equation is proved if it is a linear combination of the given equations and of A⁻¹A = AA⁻¹ = I,
each multiplied on the left and on the right by words.
"""

from collections.abc import Callable, Iterator

import sympy as sp

from .translation import meaning

Word = tuple[sp.MatrixExpr, ...]
Polynomial = dict[Word, sp.Expr]


def _sum(parts: Iterator[tuple[Word, sp.Expr]]) -> Polynomial:
    result: Polynomial = {}
    for word, coefficient in parts:
        result[word] = sp.cancel(result.get(word, 0) + coefficient)
    return {word: coefficient for word, coefficient in result.items() if coefficient != 0}


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    return _sum((u + v, a * b) for u, a in left.items() for v, b in right.items())


def _difference(left: Polynomial, right: Polynomial) -> Polynomial:
    return _sum(iter([*left.items(), *((word, -coefficient) for word, coefficient in right.items())]))


class _Algebra:
    """Multiplies out, and notes the equations that each inverse satisfies."""

    def __init__(self) -> None:
        self.equations: list[Polynomial] = []
        self.inverted: list[tuple[Polynomial, sp.Expr]] = []  # each with its size
        self._inverses: dict[frozenset, sp.MatrixExpr] = {}

    def words(self, node: sp.Expr, transposed: bool = False) -> Polynomial:
        if isinstance(node, sp.MatrixSymbol):
            return {(sp.Transpose(node) if transposed else node,): sp.S.One}
        if isinstance(node, sp.Identity | sp.ZeroMatrix):
            return {(): sp.S.One} if node.is_Identity else {}
        if isinstance(node, sp.Transpose):
            return self.words(node.arg, not transposed)
        if isinstance(node, sp.MatAdd):
            return _sum(pair for part in node.args for pair in self.words(part, transposed).items())
        if isinstance(node, sp.MatMul | sp.MatPow):
            if isinstance(node, sp.MatMul):
                parts = [self.words(part, transposed) for part in node.args[:: -1 if transposed else 1]]
            elif node.exp.is_Integer:
                base = self.words(node.base, transposed)
                parts = [base if node.exp > 0 else self._inverse(base, node.shape)] * abs(node.exp)
            else:
                raise NotImplementedError(f"the power {node}")
            result: Polynomial = {(): sp.S.One}
            for part in parts:
                result = _product(result, part)
            return result
        if node.is_Matrix or node.has(sp.MatrixSymbol):
            raise NotImplementedError(f"{node} among matrices of any size")
        return {(): meaning(node)}

    def _inverse(self, matrix: Polynomial, shape: tuple) -> Polynomial:
        key = frozenset(matrix.items())
        is_new = key not in self._inverses
        letter = self._inverses.setdefault(key, sp.MatrixSymbol(f"#{len(self._inverses)}", *shape))
        self.inverted += [(matrix, shape[0])] * is_new
        inverse: Polynomial = {(letter,): sp.S.One}
        for pair in ((inverse, matrix), (matrix, inverse)) if is_new else ():
            self.equations.append(_difference(_product(*pair), {(): sp.S.One}))
        return inverse

    def gap(self, equation: sp.Rel, transposed: bool = False) -> Polynomial:
        left, right = (self.words(side, transposed) for side in equation.args)
        return _difference(left, right)


def _multiples(equation: Polynomial, word: Word) -> Iterator[Polynomial]:
    """The multiples of an equation in which a word occurs."""
    for piece in filter(None, equation):
        for start in range(len(word)):
            if word[start : start + len(piece)] == piece:
                left, right = word[:start], word[start + len(piece) :]
                yield {left + each + right: coefficient for each, coefficient in equation.items()}


def follows(equation: sp.Rel, given: list[sp.Rel], is_nonzero: Callable[[sp.Expr], bool]) -> bool:
    """Does an equation follow from the given ones, wherever the inverses in them exist?"""
    algebra = _Algebra()
    gap = algebra.gap(equation)
    known = [algebra.gap(each, transposed) for each in given for transposed in (False, True)]
    if equation.lhs.is_Matrix and equation.lhs.shape == (1, 1):  # a number is its own transpose
        gap = _sum(iter([*gap.items(), *algebra.gap(equation, transposed=True).items()]))
    # What is zero after it is multiplied by an invertible matrix was zero before.
    factors = [each for each, size in algebra.inverted if size == getattr(equation.lhs, "cols", None)]
    goals = [gap, *(_product(gap, each) for each in factors)]
    return any(_is_consequence(goal, known, algebra, is_nonzero) for goal in goals)


def _is_consequence(
    gap: Polynomial, known: list[Polynomial], algebra: _Algebra, is_nonzero: Callable
) -> bool:
    rows: list[Polynomial] = list(known)
    seen: set[Word] = set()
    for _ in range(4):
        words = sorted({word for row in (gap, *rows) for word in row} - seen, key=str)[:40]
        seen.update(words)
        rows += [
            row for word in words for each in known + algebra.equations for row in _multiples(each, word)
        ]
        if _is_combination(gap, rows, is_nonzero):
            return True
    return False


def _is_combination(target: Polynomial, rows: list[Polynomial], is_nonzero: Callable) -> bool:
    """Gaussian elimination, dividing only by coefficients that cannot be zero."""
    pivots: list[tuple[Word, Polynomial]] = []

    def reduced(row: Polynomial) -> Polynomial:
        for word, pivot in pivots:
            if word in row:
                row = _difference(row, _product({(): row[word] / pivot[word]}, pivot))
        return row

    for row in map(reduced, rows):
        usable = (
            word for word, coefficient in row.items() if coefficient.is_Number or is_nonzero(coefficient)
        )
        if (word := next(usable, None)) is not None:
            pivots.append((word, row))
    return not reduced(target)
