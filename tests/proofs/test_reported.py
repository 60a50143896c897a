"""Every claim that was reported as misjudged now gets its due."""

import pytest
from reported import FALSE, MISLEADING, NOT_FALSE, TRUE

from sigbook.proofs import ProofError

# What the LaTeX must hold, for those that are true once the page says enough. The others must be rejected.
SHOWN_WITH = {
    "generalised_stationary_point": r"\text{for all }x",
    "middle_inverse_kernel": r"A\text{ invertible}",
    "assumed_start_square": r"\text{Suppose } && (a + b)^{2}",
    "display_log_base": r"\log_{2} 8",
    "display_derivative_scope_square": r"\left(\frac{d}{dx}\left(x^{2}\right)\right)\,x",
    "display_subs_scope": r"x\,\left[1 + x\right]_{x=0}",
    "display_exponent_fraction": r"e^{(x/2)\,t}",
    "display_hidden_even": r"\text{even }n",
}


def status(call):
    try:
        return call().status
    except ProofError as error:
        return error.decision.status


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_rejected(name):
    assert status(FALSE[name]) != "proved"


@pytest.mark.parametrize("name", MISLEADING)
def test_a_misleading_claim_is_rejected_or_shown_in_full(name):
    if name in SHOWN_WITH:
        assert SHOWN_WITH[name] in MISLEADING[name]().latex
    else:
        assert status(MISLEADING[name]) != "proved"


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved(name):
    assert status(TRUE[name]) == "proved"


@pytest.mark.parametrize("name", NOT_FALSE)
def test_a_claim_that_is_not_false_is_not_refuted(name):
    assert status(NOT_FALSE[name]) != "refuted"
