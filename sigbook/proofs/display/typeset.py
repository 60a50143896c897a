"""Expressions as a lecturer would write them, in LaTeX and in plain text.

A sum, a limit, a logarithm or d/dx with no closing bracket could be read as reaching over whatever follows
it. So wherever something does follow, it gets brackets.
"""

from __future__ import annotations

import re
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from ..notation import Factors, Named, Notation, Over, Power, Terms
from .order import arranged, bare, signed

OPERATORS = (sp.Sum, sp.Product, sp.Limit)  # these could reach over a following term, and not only a factor


class Bracketed(Notation):
    """An expression that is printed in brackets."""


def _last(node: sp.Basic) -> sp.Basic:
    """The factor with which a product ends."""
    node = arranged(node)
    return _last(node.args[-1]) if isinstance(node, Factors) else node


def _with_last_bracketed(node: sp.Expr) -> sp.Expr:
    shape = arranged(node)
    return (
        Factors(*shape.args[:-1], _with_last_bracketed(shape.args[-1]))
        if isinstance(shape, Factors)
        else Bracketed(node)
    )


def _ends_in_operator(node: sp.Basic) -> bool:
    last = _last(node)
    return isinstance(last, OPERATORS) or (
        isinstance(last, sp.Derivative) and isinstance(bare(last.expr), OPERATORS)
    )


def _is_simple(node: sp.Basic) -> bool:
    """Can it stand under a power or a derivative with no brackets?"""
    node = arranged(node)
    return isinstance(
        node,
        sp.Symbol
        | sp.MatrixSymbol
        | sp.MatrixBase
        | sp.NumberSymbol
        | sp.Indexed
        | Named
        | AppliedUndef
        | sp.KroneckerDelta
        | Bracketed,
    ) or (node.is_Number and not node.is_extended_negative)


def _is_ordinary(node: sp.Derivative) -> bool:
    """Is it d rather than ∂? It is when the expression is presented as a function of this variable alone."""
    variable, *others = {each for each, _ in node.variable_count}
    if others:
        return False
    if getattr(variable, "indices", ()):
        return False
    if node.expr.free_symbols <= variable.free_symbols:
        return True
    calls = [each.args for each in node.expr.atoms(AppliedUndef)]
    if isinstance(bare(node.expr), Named):
        calls.append(bare(node.expr).arguments)
    return (variable,) in calls and all(len(call) <= 1 for call in calls)


class _Arithmetic:
    """Signs, order and brackets, which are the same in both kinds of output."""

    printmethod = "_typeset"
    _print: Any
    _bracket: Any
    _times: Any
    _fraction: Any
    _raise: Any
    _is_open: Any

    def _print_Bracketed(self, node: Bracketed) -> str:
        return self._bracket(self._print(node.args[0]))

    def _print_Dummy(self, node: sp.Dummy) -> str:
        return self._print(sp.Symbol(node.name))

    def _closed(self, node: sp.Expr) -> sp.Expr:
        """The expression in a form that another factor can follow."""
        return _with_last_bracketed(node) if self._is_open(_last(node)) else node

    def _print_Add(self, node: sp.Expr, **_: Any) -> str:
        return self._print(arranged(node))

    _print_Mul = _print_Kept = _print_MatMul = _print_MatAdd = _print_MatPow = _print_Inverse = _print_Add

    def _print_Rational(self, node: sp.Rational) -> str:
        return str(node) if node.is_Integer else self._print(arranged(node))

    def _grouped(self, node: sp.Expr) -> str:
        needs = isinstance(arranged(node), Terms) or signed(node)[0]
        return self._bracket(self._print(node)) if needs else self._print(node)

    def _print_Terms(self, node: Terms) -> str:
        parts = [part for term in node.args for part in Terms.parts(arranged(term))]
        for place, following in enumerate(parts[1:]):
            if _ends_in_operator(parts[place]) and not _ends_in_operator(following):
                parts[place] = _with_last_bracketed(parts[place])
        written = self._print(parts[0])
        for negative, size in map(signed, parts[1:]):
            written += f" - {self._grouped(size)}" if negative else f" + {self._print(size)}"
        return written

    def _print_Factors(self, node: Factors) -> str:
        negative, size = signed(node)
        if negative:
            return "-" + self._grouped(size)
        factors = (
            *(each if signed(each)[0] else self._closed(each) for each in node.args[:-1]),
            node.args[-1],
        )
        return self._times([self._grouped(factor) for factor in factors], factors)

    def _print_Over(self, node: Over) -> str:
        negative, size = signed(node)
        return "-" + self._print(size) if negative else self._fraction(*node.args)

    def _tight(self, node: sp.Expr) -> str:
        return self._print(node) if _is_simple(node) else self._bracket(self._print(node))

    def _print_Pow(self, node: sp.Pow, **_: Any) -> str:
        return self._raise(*node.args) if arranged(node) is node else self._print(arranged(node))

    def _print_Power(self, node: Power) -> str:
        return self._raise(*node.args)

    def _list(self, nodes: Any) -> str:
        return ", ".join(map(self._print, nodes))


class _Latex(_Arithmetic, LatexPrinter):
    _inline = False  # in an exponent, where a fraction is written a/b

    _whole: Any = None  # what is being printed

    def doprint(self, expression: sp.Basic) -> str:
        self._whole = bare(expression)
        return super().doprint(expression)

    def _is_open(self, node: sp.Basic) -> bool:
        if isinstance(node, sp.log):
            return self._needs_no_bracket(node.args[0])
        if isinstance(node, sp.Derivative):
            return not _is_simple(node.expr)
        return isinstance(node, (*OPERATORS, sp.Integral)) or (self._inline and isinstance(node, Over))

    def _bracket(self, written: str) -> str:
        tall = re.search(r"\\(frac|sum|prod|int|lim|begin|left|sqrt)|\^", written)
        return rf"\left({written}\right)" if tall else f"({written})"

    def _times(self, written: list[str], factors: tuple) -> str:
        result = written[0]
        for before, factor, piece in zip(factors, factors[1:], written[1:], strict=False):
            before, factor = _last(before), bare(Factors.parts(arranged(factor))[0])
            dotted = piece[0].isdigit() or before in (0, 1)
            dotted |= isinstance(factor, Over) and (before.is_Number or isinstance(before, Over))
            result += (r" \cdot " if dotted else " " if before.is_Number else r"\,") + piece
        return result

    def _fraction(self, top: sp.Expr, bottom: sp.Expr) -> str:
        if self._inline:
            return f"{self._grouped(self._closed(top))}/{self._tight(bottom)}"
        return rf"\frac{{{self._print(top)}}}{{{self._print(bottom)}}}"

    def _small(self, node: sp.Expr) -> str:
        outer, self._inline = self._inline, True
        written = self._print(node)
        self._inline = outer
        return written

    def _raise(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent == sp.S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        if isinstance(bare(base), sp.tanh | sp.cosh | sp.sinh | sp.sin | sp.cos) and exponent.is_positive:
            name, rest = self._print(base).split("{", 1)
            return f"{name}^{{{self._small(exponent)}}}{{{rest}"
        written = self._tight(base)
        if re.search(
            r"('|\^\{?[^{}()]*\}?)(_\{[^{}]*\})?$", written
        ):  # two superscripts cannot share a letter
            written = self._bracket(written)
        return f"{written}^{{{self._small(exponent)}}}"

    def _print_exp(self, node: sp.exp, exp: Any = None) -> str:
        exponent = self._small(node.exp)
        if re.search(r"e\^|\\sum|\\int|\\exp", exponent):
            return r"\exp" + self._bracket(self._print(node.exp))
        return f"e^{{{exponent}}}"

    def _needs_no_bracket(self, argument: sp.Expr) -> bool:
        inner = arranged(argument)
        return _is_simple(inner) or (isinstance(inner, Over) and not signed(inner)[0] and not self._inline)

    def _print_log(self, node: sp.log, exp: Any = None) -> str:
        argument, *base = node.args
        name = r"\log" + "".join(f"_{{{self._small(each)}}}" for each in base)
        written = self._print(argument)
        return f"{name} {written}" if self._needs_no_bracket(argument) else name + self._bracket(written)

    def _subscript(self, name: str, indices: Any) -> str:
        written = [self._small(index) for index in indices]
        joined = (" " if all(len(each.rstrip("'")) == 1 for each in written) else ",").join(written)
        return f"{{{name}}}_{{{joined}}}" if "_" in name else f"{name}_{{{joined}}}"

    def _print_Indexed(self, node: sp.Indexed) -> str:
        return self._subscript(self._print(node.base.label), node.indices)

    def _print_KroneckerDelta(self, node: sp.KroneckerDelta, exp: Any = None) -> str:
        return self._subscript(r"\delta", node.args)

    def _print_Named(self, node: Named) -> str:
        if node.is_altered:
            return self._print(node.unfolded())
        name = self._subscript(node.definition.name, node.indices) if node.indices else node.definition.name
        return name + self._bracket(self._list(node.arguments)) if node.arguments else name

    def _print_Function(self, node: sp.Function, exp: Any = None) -> str:
        if isinstance(node, AppliedUndef):
            return self._print(sp.Symbol(node.name)) + self._bracket(self._list(node.args))
        return super()._print_Function(node, exp)

    def _print_Derivative(self, node: sp.Derivative) -> str:
        d = "d" if _is_ordinary(node) else r"\partial "
        top = d if node.derivative_count == 1 else f"{d.strip()}^{{{node.derivative_count}}}"
        powers = [variable if n == 1 else Power(variable, n) for variable, n in reversed(node.variable_count)]
        bottom = r"\,".join(d + self._print(power) for power in powers)
        inner = bare(node.expr)
        if _is_simple(inner):
            return rf"\frac{{{top}{self._print(inner)}}}{{{bottom}}}"
        plain = isinstance(inner, (sp.Function, sp.Derivative, sp.MatrixBase, sp.Integral, *OPERATORS))
        return rf"\frac{{{top}}}{{{bottom}}}" + (" " + self._print(inner) if plain else self._tight(inner))

    def _print_Sum(self, node: sp.Sum | sp.Product) -> str:
        sign = r"\sum" if isinstance(node, sp.Sum) else r"\prod"
        ends = [tuple(map(self._small, limit)) for limit in reversed(node.limits)]
        signs = "".join(f"{sign}_{{{index}={low}}}^{{{high}}} " for index, low, high in ends)
        return signs + self._grouped(node.function)

    _print_Product = _print_Sum

    def _print_Integral(self, node: sp.Integral) -> str:
        written = self._grouped(node.function)
        for variable, *ends in node.limits:
            between = "_{{{}}}^{{{}}}".format(*map(self._small, ends)) if len(ends) == 2 else ""
            written = rf"\int{between} {written}\,d{self._print(variable)}"
        return written

    def _print_Limit(self, node: sp.Limit) -> str:
        body, variable, point, side = node.args
        end = self._small(point)
        if str(side) != "+-" and not point.is_infinite:
            end = f"{{{end}}}^{{{side}}}"
        return rf"\lim_{{{self._print(variable)} \to {end}}} {self._grouped(body)}"

    def _print_Subs(self, node: sp.Subs) -> str:
        pairs = zip(node.variables, node.point, strict=True)
        where = r",\,".join(f"{self._print(variable)}={self._small(value)}" for variable, value in pairs)
        if node is self._whole:
            return rf"\left.{self._grouped(node.expr)}\right|_{{{where}}}"
        return rf"\left[{self._print(node.expr)}\right]_{{{where}}}"  # a bar does not show where it begins

    def _print_Basic(self, node: sp.Basic) -> str:
        return node._latex(self) if hasattr(node, "_latex") else super()._print_Basic(node)

    def _print_Piecewise(self, node: sp.Piecewise) -> str:
        return (
            super()._print_Piecewise(node).replace(r"\text{for}", r"\text{if}")
        )  # "for" is the provisos' word

    def _print_Transpose(self, node: sp.Transpose) -> str:
        return self._tight(node.arg) + r"^{\top}"

    def _print_ZeroMatrix(self, node: sp.ZeroMatrix) -> str:
        return "0"

    def _print_Identity(self, node: sp.Identity) -> str:
        return "I"

    def _print_MatrixBase(self, node: sp.MatrixBase) -> str:
        rows = r" \\ ".join(" & ".join(map(self._print, row)) for row in node.tolist())
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"


class _Text(_Arithmetic, StrPrinter):
    def _is_open(self, node: sp.Basic) -> bool:
        return isinstance(node, sp.Derivative)

    def _print_log(self, node: sp.log) -> str:
        return f"log({self._list(node.args)})"

    def _print_Subs(self, node: sp.Subs) -> str:
        pairs = zip(node.variables, node.point, strict=True)
        where = ", ".join(f"{self._print(variable)} = {self._print(value)}" for variable, value in pairs)
        return f"[{self._print(node.expr)} at {where}]"

    def _bracket(self, written: str) -> str:
        return f"({written})"

    def _times(self, written: list[str], factors: tuple) -> str:
        return "*".join(written)

    def _fraction(self, top: sp.Expr, bottom: sp.Expr) -> str:
        whole = isinstance(arranged(bottom), sp.Function | sp.Pow | Power)
        return f"{self._grouped(self._closed(top))}/{self._print(bottom) if whole else self._tight(bottom)}"

    def _raise(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent == sp.S.Half:
            return f"sqrt({self._print(base)})"
        return f"{self._tight(base)}^{self._tight(exponent)}"

    def _print_Named(self, node: Named) -> str:
        if node.is_altered:
            return self._print(node.unfolded())
        name = re.sub(r"\\(operatorname|mathrm|mathbf|text)|[\\{}]", "", node.definition.name)
        name += f"[{self._list(node.indices)}]" if node.indices else ""
        return f"{name}({self._list(node.arguments)})" if node.arguments else name

    def _print_Indexed(self, node: sp.Indexed) -> str:
        return f"{node.base}[{self._list(node.indices)}]"

    def _operator(self, variable: sp.Expr, count: sp.Expr) -> str:
        once = f"d/d{self._print(variable)}"
        return f"{once} " * int(count) if count.is_Integer else f"({once})^{self._tight(count)} "

    def _print_Derivative(self, node: sp.Derivative) -> str:
        signs = "".join(self._operator(*each) for each in reversed(node.variable_count))
        whole = isinstance(arranged(node.expr), sp.Function | sp.Sum)
        return signs + (self._print(node.expr) if whole else self._tight(node.expr))

    def _print_MatrixBase(self, node: sp.MatrixBase) -> str:
        return "[" + ", ".join(f"[{self._list(row)}]" for row in node.tolist()) + "]"

    def _print_Relational(self, node: sp.Rel) -> str:
        return f"{self._print(node.lhs)} {node.rel_op.replace('==', '=')} {self._print(node.rhs)}"


def latex(expression: sp.Basic) -> str:
    return _Latex().doprint(expression)


def text(expression: sp.Basic) -> str:
    return _Text({"full_prec": False}).doprint(expression)


Notation.printers.update(latex=latex, text=text)
