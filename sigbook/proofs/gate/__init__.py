"""What the kit does not understand, it refuses here, in words that say what to write instead.

names       two objects that would look the same on the page
constructs  things that have no single meaning, or none that the kit knows
ties        a letter that is held constant although a hypothesis makes it vary
ranges      sums, integrals and limits that may not exist, and definitions used outside their range
"""

from ..quantifiers import Claim
from . import constructs, names, ranges, ties
from .refusal import Refusal

__all__ = ["Refusal", "check_names", "check_refutation", "check_ranges", "check_wording"]

check_names = names.check
check_refutation = constructs.check_unambiguous


def check_wording(claim: Claim) -> None:
    """Refuse a claim whose meaning is in doubt. It can be neither proved nor refuted."""
    constructs.check(claim)
    names.check(claim.whole)
    ties.check(claim)
    ranges.check_arguments(claim)


def check_ranges(claim: Claim) -> None:
    """Refuse to prove a claim that may have no meaning at some of the values that it speaks of."""
    ranges.check(claim)
