"""The evidence for a derivation, and its price: log10 of the odds that it is right and its line is no data."""

from collections.abc import Iterable, Mapping
from enum import Enum

import numpy as np

from xlindy_dagster.util.arrays import Bools, Floats

PLAIN = -3.7  # a line with no cue
_MAX_LOOKS = 3.9  # they go together, and never make a total by themselves
_PROOF = 6  # digits


class _Evidence(Enum):
    def __init__(self, weight: float, meaning: str) -> None:
        self.weight, self.meaning = weight, meaning

    __hash__ = object.__hash__  # Enum's own is ten times slower


class Cue(_Evidence):
    """What can be seen of a line before any sum is tried."""

    TOLD_DERIVED = 1000, "a user labelled it derived"
    TOLD_DATA = -2000, "a user labelled it data"
    DECLARED = 12, "the total row of an Excel table"
    SAYS_TOTAL = 7.8, "'Total' and nothing else"
    SAYS_BALANCE = 10, "'Opening balance'"
    ONLY_BALANCE = 11, "no entry, just a figure in the column of running balances"
    HAS_TOTAL = 3.7, "'Total assets', but also 'Total Gas & Power'"
    SAYS_ALL = 2.5, "'All regions'"
    SAYS_STATISTIC = 2, "'Average'"
    SAYS_RESULT = 2, "'Gross profit'"
    SAYS_PART = -1, "'of which', itself or by its heading"
    NAMES_GROUP = 2.5, "'Total North' after the rows of North"
    IN_DOUBLE = 1.8, "the lines come to just twice their one total, or thrice: some are subtotals"
    TOPS_ALL = 1.6, "says 'All', and is the largest in each of several columns"
    LONE_NAME = -5, "the one 'Total' in the midst of full records"
    NAMED_RECORD = -1.5, "has a code and a name, say, as its neighbours do"
    FULL_RECORD = -11.5, "one of a list: dated, or of a kind that recurs"
    TYPED_PART = -4, "typed in, and within the range of its author's SUM"
    BARE_FOOT = 2.2, "the last row, with no text, and bold or labelled derived"
    UNNAMED = 2, "has no label"
    BOLD = 1.8, "in bold type"
    LABELLED = 1.3, "derived, by the classifier"
    LACKS_FIELDS = 1, "lacks fields that the rows around it have"
    RULED = 0.8, "a border above its amounts"
    AT_EDGE = 0.7, "the first or the last"
    SHOUTED = 0.6, "in capitals"
    SET_OFF = 0.4, "after a blank row"


_LOOKS = {Cue.UNNAMED, Cue.BOLD, Cue.LABELLED, Cue.LACKS_FIELDS, Cue.RULED, Cue.AT_EDGE, Cue.SHOUTED, Cue.SET_OFF}


class Trait(_Evidence):
    """What can be seen of a line together with its parts."""

    FORMULA = 7, "its formula says so"
    RANGE = 2, "the formula is a SUM, or of three lines or more"
    TYPED_OVER = -2.5, "most cells beside the formula are typed in"
    WHOLE = 0.5, "the parts end where the layout has a boundary"
    RAGGED = -0.7, "the parts end elsewhere"
    EVERYTHING = 0.3, "the parts are all that comes before"
    SINGLE = -1.4, "one part"
    MERE_PAIR = -3.5, "two plain lines, and nothing but arithmetic to go on"
    OF_TOTALS = 1.2, "the parts are totals themselves"
    FOLLOWS_SUIT = 2.1, "just such a total comes before"
    HEADS = 3.2, "the parts are its indented children"
    LEADS = -0.6, "the parts come after it"
    UPSIDE_DOWN = -4, "a result among the parts of a line before it"
    SKIPS = -1, "passes over lines"
    SIGNED = -1.5, "subtracts"
    NAMED_RESULT = 1.5, "a result of several lines"
    NEAR = 0.2, "the sum misses by little"
    ROUGH = -1.4, "the sum misses by up to a half"
    FAR = -2.2, "the sum is nowhere near"
    UNKNOWN = -2.3, "no parts were found"

    def when(self, holds: object) -> list["Trait"]:
        return [self] if holds else []


def line_odds(cues: Mapping[Cue, Bools], is_marked: Bools, count: int) -> Floats:
    """The longer a table, the more of its `count` lines match by chance."""
    odds, looks = np.where(is_marked, PLAIN, PLAIN - np.log10(max(count / 20, 1))), np.zeros(len(is_marked))
    for cue, has in cues.items():
        if np.count_nonzero(has):
            (looks if cue in _LOOKS else odds)[has] += cue.weight
    return odds + np.minimum(looks, _MAX_LOOKS)


def score(odds: float, traits: Iterable[Trait], digits: float = 0) -> float:
    # Past all doubt that a sum holds, what is left to tell is which of its lines is the total.
    return odds + min(digits, _PROOF + (digits - _PROOF) / 4) + sum(trait.weight for trait in traits)
