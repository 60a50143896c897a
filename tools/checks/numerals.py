"""Find the numbers in prose, output and code, each with the precision to which it was written."""

import re
from dataclasses import dataclass
from decimal import Decimal

NUMERAL = re.compile(
    r"""
    (?<![\w.]) (?<![A-Za-z]-)                            # not part of a name, such as EC50 or COVID-19
    (?P<minus> (?<![)}\]%]) [-−] )?
    (?: (?P<digits> (?: \d{1,3}(?:,\d{3})+ | \d+(?:_\d{3})* ) (?:\.\d+)? | \.\d+ ) (?! [\d^] | s\b )
        (?: [eE](?P<e>[-+−]?\d{1,4}) | \s*(?:\\times|\\cdot|×)\s*10\^\{?(?P<power>[-−]?\d{1,4})\}? )?
      | 10\^\{?(?P<decade>[-−]?\d{1,4})\}? )
    (?: \$? (?P<percent> \\?% | \s+per\s?cent\b ) | \s+(?P<scale> thousand | million | billion )\b )?
    """,
    re.X,
)
SCALES = {None: 1, "thousand": 10**3, "million": 10**6, "billion": 10**9}
HEDGE = re.compile(r"\b(about|around|near|nearly|roughly|some|almost)\s+(\w+\s+)?\$?$", re.I)
HALF, ROOT_TEN = Decimal("0.5"), Decimal(10).sqrt()


@dataclass(frozen=True)
class Numeral:
    """A number as written, from `start` to `end` in its text. Sizes from `low` to `high` round to it."""

    text: str
    value: Decimal
    low: Decimal
    high: Decimal
    unit: Decimal  # 1/100 for a percentage, a million for "92 million", and otherwise 1
    start: int
    end: int

    @property
    def readings(self):
        """37% may stand for 0.37 or, in a column of percentages, for 37."""
        return {self.value, self.value * self.unit}

    def agrees_with(self, value):
        """Is this what `value` rounds to? Prose may leave out a minus, as in "it falls by 0.1"."""
        if value.is_nan() or (self.value < 0 <= value):
            return False
        return any(self.low * unit <= abs(value) <= self.high * unit for unit in (1, self.unit))


def _sizes(match, hedged):
    """The number without its sign, and the least and the greatest size that round to it."""
    power = Decimal(10) ** int((match["e"] or match["power"] or match["decade"] or "0").replace("−", "-"))
    if match["decade"]:  # a bare power of ten is an order of magnitude
        return power, power / ROOT_TEN, power * ROOT_TEN
    digits = re.sub("[,_]", "", match["digits"])
    whole, _, decimals = digits.partition(".")
    # 270,000 has two digits, and so has 5,000. "About 5,000" has one.
    zeros = 0 if decimals else max(0, min(len(whole) - len(whole.rstrip("0")), len(whole) - 2 + hedged))
    zeros = 0 if re.fullmatch(r"(1[5-9]|20)\d\d", match["digits"]) else zeros  # a year is exact
    slack = HALF * Decimal(10) ** (zeros - len(decimals))
    return tuple((Decimal(digits) + step) * power for step in (0, -slack, slack))


def numerals(text):
    """The numbers in a text, in order."""
    found = []
    for match in NUMERAL.finditer(text):
        size, low, high = _sizes(match, hedged=bool(HEDGE.search(text[: match.start()][-30:])))
        unit = Decimal("0.01" if match["percent"] else SCALES[match["scale"]])
        value = -size if match["minus"] else size
        found.append(Numeral(match[0].replace("$", ""), value, low, high, unit, *match.span()))
    return found
