"""True claims drawn at random are proved, and the false ones beside them are not, by either witness.

For a longer run, set SEEDS in the environment to the number of draws from each family.
"""

import os

import pytest
from near_misses import FAMILIES, drawn
from witnesses import searched, the_prover_accepts

from sigbook.proofs import decide, decision, time_limit

SEEDS = range(int(os.environ.get("SEEDS", 2)))
each_draw = pytest.mark.parametrize(
    ("family", "seed"),
    [pytest.param(each, seed, id=f"{each.__name__}-{seed}") for each in FAMILIES for seed in SEEDS],
)


@each_draw
def test_the_true_claim_is_proved_and_never_vetoed(family, seed):
    true, _ = drawn(family, seed)
    assert decide(*true).status == "proved"
    assert searched(*true)[1] is None


@each_draw
def test_the_near_misses_are_rejected(family, seed, monkeypatch):
    # A claim with no witness makes the search run to its end, so we shorten that.
    monkeypatch.setattr(decision, "WITHOUT_PROOF", (20, 50_000))
    for slip in drawn(family, seed)[1]:
        verdict = decide(*slip)
        assert not verdict, slip
        if verdict.status == "refuted":  # then the veto came first, and the prover has yet to be asked
            with monkeypatch.context() as patch:
                patch.setattr(time_limit, "SECONDS", 3)
                assert not the_prover_accepts(*slip), slip
