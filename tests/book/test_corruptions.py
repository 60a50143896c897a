"""Spoil the book's results, middle lines and hypotheses, and require the proof kit to notice.

The results come from the notebooks themselves. We run only the statements that their calls of `prove` and
`derive` need, with stand-ins that record those calls.
"""

import ast
import contextlib
import io
import random
from dataclasses import dataclass, replace
from types import SimpleNamespace

import nbformat
import pytest
import sympy as sp

import sigbook
from sigbook import proofs
from sigbook.proofs import ProofError, Refuted, decision, derive, keep, prove, unfold
from sigbook.proofs.notation import Factors, Kept, Over, Power, Terms
from sigbook.proofs.quantifiers import relations
from tools.chapters import BOOK

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}


def names(node):
    """The global names that a statement sets, and those that it reads."""
    if isinstance(node, ast.Name | ast.arg):
        name = node.id if isinstance(node, ast.Name) else node.arg
        return (set(), {name}) if isinstance(getattr(node, "ctx", None), ast.Load) else ({name}, set())
    parts = [names(part) for part in ast.iter_child_nodes(node)]
    sets, reads = (set().union(*(part[n] for part in parts)) for n in (0, 1))
    if isinstance(node, ast.FunctionDef):
        return {node.name}, reads - sets
    if isinstance(node, ast.Lambda | ast.ListComp | ast.DictComp | ast.SetComp | ast.GeneratorExp):
        return set(), reads - sets
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return names(node.value)[1], reads
    return sets, reads | (sets if isinstance(node, ast.AugAssign) else set())


def states_a_result(statement):
    called = (ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(name.split(".")[-1] in ("prove", "derive") for name in called)


def needed_statements(path):
    """The imports, the statements that prove something, and whatever sets the names that they use."""
    cells = nbformat.read(path, as_version=4).cells
    program = [each for cell in cells if cell.cell_type == "code" for each in ast.parse(cell.source).body]
    needed, wanted = [], set()
    for statement in reversed(program):
        sets, reads = names(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom) or states_a_result(statement) or sets & wanted:
            needed.append(statement)
            wanted = (wanted - sets) | reads - (
                names(statement.target)[0] if isinstance(statement, ast.For) else set()
            )
    return needed[::-1]


def recorded_calls(path, monkeypatch):
    calls = []

    def record_prove(lhs, rhs=None, *, given=None):
        claims = relations(lhs) if rhs is None else [sp.Eq(lhs, rhs, evaluate=False)]
        calls.extend(("prove", [claim], given) for claim in claims)
        return SimpleNamespace(result=claims[-1])

    def record_derive(start, *steps, given=None):
        calls.append(("derive", [sp.sympify(start), *steps], given))
        return SimpleNamespace(result=sp.sympify(steps[-1][-2]))

    with monkeypatch.context() as patch, contextlib.redirect_stdout(io.StringIO()):
        for module in (sigbook, proofs):
            patch.setattr(module, "prove", record_prove)
            patch.setattr(module, "derive", record_derive)
        patch.chdir(path.parent)
        exec(compile(ast.Module(needed_statements(path), []), path.name, "exec"), {"display": print})
    return calls


@dataclass
class Result:
    """A claim, or one step of a derivation. A step between relations has the one `above` it."""

    left: sp.Basic
    sign: str
    right: sp.Basic
    given: list
    above: sp.Rel | None = None

    def check(self, sign, right):
        claim = sp.Rel(self.left, right, sign, evaluate=False)
        if self.above is None:
            return prove(claim, given=self.given)
        return derive(self.above, (claim, "spoiled"), given=self.given)


def steps_of(kind, lines, given):
    """The one claim of a `prove`, or each step of a `derive`."""
    if kind == "prove":
        return [Result(lines[0].lhs, lines[0].rel_op, lines[0].rhs, relations(given))]
    found, above = [], lines[0]
    for *sign, line, _ in lines[1:]:
        line = sp.sympify(line)
        if above.is_Relational:
            found.append(Result(line.lhs, line.rel_op, line.rhs, relations(given), above))
        else:
            found.append(Result(above, "==" if sign in ([], ["="]) else sign[0], line, relations(given)))
        above = line
    return found


def flipped_sign(node):
    if isinstance(node, sp.Add | Terms):
        return [node.func(*node.args[:n], -term, *node.args[n + 1 :]) for n, term in enumerate(node.args)]
    return []


def dropped_factor(node):
    if isinstance(node, sp.Mul | Factors | Over):
        return [node.func(*node.args[:n], sp.S.One, *node.args[n + 1 :]) for n in range(len(node.args))]
    return []


def changed_exponent(node):
    if isinstance(node, sp.exp):
        return [sp.exp(2 * node.exp)]
    return [Power(node.args[0], node.args[1] + 1)] if isinstance(node, sp.Pow | Power) else []


def spoiled(node, fault):
    """Every way to make this fault once, in the part of an expression that the reader sees."""
    if isinstance(node, sp.MatrixBase):
        cells = [(n, each) for n, entry in enumerate(node) for each in spoiled(entry, fault)]
        return [sp.ImmutableMatrix(*node.shape, [*node[:n], each, *node[n + 1 :]]) for n, each in cells]
    if node.is_Matrix:
        return []
    ways = fault(node)
    opens = isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Function | Terms | Factors | Over | Power | Kept)
    if (opens and not node.has(sp.KroneckerDelta, sp.Piecewise)) or isinstance(node, sp.Sum):
        for n, part in enumerate(node.args[:1] if isinstance(node, sp.Sum) else node.args):
            ways += [node.func(*node.args[:n], each, *node.args[n + 1 :]) for each in spoiled(part, fault)]
    return ways


def corruptions(result, rng):
    """Yield (sign, right side): an inequality turned round, or an equation with each kind of fault."""
    right = result.right
    if result.sign != "==":
        yield OPPOSITE[result.sign], right
    elif right == 0:
        yield "==", sp.S.One
    else:
        yield "==", rng.choice(spoiled(right, flipped_sign) or [-right])
        for fault in (dropped_factor, changed_exponent):
            if ways := spoiled(right, fault):
                yield "==", rng.choice(ways)


def is_harmless(result, right):
    """Does SymPy alone, with no help from the proof kit's prover, find the right side unchanged?"""
    change = unfold(right - result.right)
    for equation in (unfold(keep(each.lhs) - each.rhs) for each in result.given if each.rel_op == "=="):
        change = change.subs(next(iter(sp.solve(equation, dict=True)), {}))
    change = sp.simplify(change)
    return change.is_zero_matrix if change.is_Matrix else change == 0


def accepted(result, sign, right):
    with contextlib.suppress(ProofError):
        return result.check(sign, right)
    return None


def spoiled_hypothesis(hypothesis):
    """An inequality turned round, or an equation with one added to its right side."""
    left, right = hypothesis.args
    if hypothesis.rel_op != "==":
        return sp.Rel(left, right, OPPOSITE[hypothesis.rel_op], evaluate=False)
    return sp.Eq(left, right + (sp.MatrixSymbol("O", *right.shape) if right.is_Matrix else 1), evaluate=False)


def is_needed(result, hypothesis):
    """Is the step false without this hypothesis? Of an inequality we keep that its sides differ."""
    others = [each for each in result.given if each != hypothesis]
    weaker = [] if hypothesis.rel_op == "==" else [sp.Ne(*hypothesis.args, evaluate=False)]
    try:
        replace(result, given=others + weaker).check(result.sign, result.right)
    except ProofError as error:
        return isinstance(error, Refuted)
    return False


@pytest.fixture
def derivations(chapter, monkeypatch):
    calls = recorded_calls(chapter, monkeypatch)
    assert calls or '"sigbook": "proved"' not in chapter.read_text("utf-8")
    # A spoiled hypothesis often leaves no witness, which makes the search run to its end. So we shorten that.
    monkeypatch.setattr(decision, "WITHOUT_PROOF", (20, 50_000))
    return [steps_of(*call) for call in calls]


def test_a_spoiled_line_is_rejected(derivations):
    """Every last line, in each way that it can be spoiled, and one middle line of each chain, in one way."""
    rng, wrongly = random.Random(0), []
    for *middle, last in derivations:
        faults = [(last, *each) for each in corruptions(last, rng)]
        for step in rng.sample(middle, min(1, len(middle))):
            faults.append((step, *rng.choice(list(corruptions(step, rng)))))
        for result, sign, right in faults:
            shown = accepted(result, sign, right)
            if shown and (sign != result.sign or not is_harmless(result, right)):
                wrongly.append(shown.text)
    assert not wrongly, "Spoiled, and yet proved:\n" + "\n".join(wrongly)


def test_a_spoiled_hypothesis_is_rejected_wherever_it_is_needed(derivations):
    rng, wrongly = random.Random(0), []
    for steps in (each for each in derivations if each[0].given):
        hypothesis = rng.choice(steps[0].given)
        given = [spoiled_hypothesis(each) if each == hypothesis else each for each in steps[0].given]
        survives = all(accepted(replace(step, given=given), step.sign, step.right) for step in steps)
        if survives and any(is_needed(step, hypothesis) for step in steps):
            wrongly.append(f"{steps[-1]} with {spoiled_hypothesis(hypothesis)}")
    assert not wrongly, "Spoiled, and yet proved:\n" + "\n".join(wrongly)


def test_one_wrong_sign_in_chapter_2_is_traced_to_its_step(monkeypatch):
    calls = recorded_calls(BOOK / "02_algebraic_sigmoid.ipynb", monkeypatch)
    start, *steps = max((lines for kind, lines, _ in calls if kind == "derive"), key=len)
    assert derive(start, *steps)
    for n, (line, reason) in enumerate(steps):
        wrong = [*spoiled(line, flipped_sign), -line][0]
        with pytest.raises(Refuted, match=rf'Step {n + 1} \("{reason}"\) is false'):
            derive(start, *steps[:n], (wrong, reason), *steps[n + 1 :])
