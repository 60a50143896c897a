"""The examples in docs/proofs.md run, and the generator of near misses covers all that they use."""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import sympy as sp
from near_misses import FAMILIES, drawn
from sympy.core.function import AppliedUndef
from witnesses import as_claim

from sigbook.proofs import decision
from sigbook.proofs.notation import Named

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/proofs.md").read_text("utf-8"), re.S
)


def test_the_documented_examples_run_and_look_the_same_under_any_hash_seed():
    program = "\n".join(
        [
            "import ast",
            f"for node in ast.parse({''.join(EXAMPLES)!r}).body:",
            "    exec(compile(ast.Interactive([node]), 'docs', 'single'))",
            "    print(ascii(getattr(__builtins__, '_', None) and _.latex))",
        ]
    )
    outputs = set()
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"}
        outputs.add(
            subprocess.run(
                [sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE, check=True
            ).stdout
        )
    assert len(outputs) == 1 and b"aligned" in outputs.pop()


def constructs(claim):
    """The kinds of node in a claim, and the kinds of hypothesis."""
    nodes = [each for each in sp.preorder_traversal(claim.whole) if each.args]
    found = {
        next((kind for kind in (Named, AppliedUndef) if isinstance(each, kind)), type(each)).__name__
        for each in nodes
    }
    kinds = ("indices", "time", "other_than")
    return found | {kind for each in claim.given for kind in kinds if getattr(each, kind)}


def test_the_generator_covers_every_documented_construct(monkeypatch):
    documented = set()
    with monkeypatch.context() as patch, contextlib.redirect_stdout(io.StringIO()):
        judge = decision._judge
        patch.setattr(
            decision,
            "_judge",
            lambda claim, *more: documented.update(constructs(claim)) or judge(claim, *more),
        )
        exec("".join(EXAMPLES), {})
    draws = [drawn(family, seed) for family in FAMILIES for seed in range(2)]
    generated = set().union(
        *(constructs(as_claim(*each)) for true, slips in draws for each in [true, *slips])
    )
    assert len(documented) > 25 and not documented - generated
