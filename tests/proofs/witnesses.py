"""Ask one of the two witnesses alone, so that neither can hide a fault in the other."""

from sigbook.proofs import gate, prover
from sigbook.proofs.evaluator import Search
from sigbook.proofs.quantifiers import Claim, quantified
from sigbook.proofs.time_limit import OutOfTime, time_limit


def as_claim(relation, given):
    return Claim(relation, quantified([relation], given))


def the_prover_accepts(relation, given):
    """Does it pass the gate and get proved, with no veto?"""
    claim = as_claim(relation, given)
    try:
        with time_limit():
            gate.check_wording(claim)
            gate.check_ranges(claim)
            return prover.proves(claim)
    except (gate.Refusal, NotImplementedError, OutOfTime):
        return False


def searched(relation, given, attempts=30):
    """The evaluator's search, and its counterexample if it found one."""
    search = Search(as_claim(relation, given))
    return search, search.run(attempts, 100_000)
